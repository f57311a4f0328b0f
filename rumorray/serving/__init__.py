"""The HTTP interface: hosted models, live cascades, their store and the review page."""
