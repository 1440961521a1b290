"""What the tests in a browser do again and again."""


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name):
    button(page, name).click()


def status_of(page, office):
    return page.locator(f'[id="card-{office}"] .status')


def after_a_refresh(page):
    """Returns once the page has fetched itself again and shown the answer, without waiting for its timer."""
    page.evaluate("async () => (await import('/static/live.js')).refresh()")


def is_at_end(log):
    return log.evaluate("log => log.scrollTop > 0 && log.scrollHeight - log.scrollTop - log.clientHeight < 2")


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    return page.evaluate("document.documentElement.scrollWidth") == 360


def is_inside(inner, outer):
    a, b = inner.bounding_box(), outer.bounding_box()
    sides = (("x", "width"), ("y", "height"))
    return all(b[start] <= a[start] and a[start] + a[size] <= b[start] + b[size] for start, size in sides)


def confirmations(page):
    """A list that gains the text of each question that the page asks."""
    asked = []
    page.on("dialog", lambda dialog: asked.append(dialog.message))
    return asked
