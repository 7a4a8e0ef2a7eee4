"""The scikit-learn classifier, and its file."""
