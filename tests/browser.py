"""What the tests in a browser share."""


def watch(page):
    """A list that collects the page's console errors and its attempts to use the network."""
    faults = []
    page.on("pageerror", lambda error: faults.append(f"console: {error}"))
    page.on("console", lambda m: m.type == "error" and faults.append(f"console: {m.text}"))
    page.on("request", lambda r: r.url.startswith("http") and faults.append(f"network: {r.url}"))
    return faults
