"""Decision trees, alternating trees and branching programs: one split a round."""
