"""The general importer: any table of posts, by a mapping that is guessed or given.

Files become rows (`formats`), a recipe maps their columns (`recipe`, `guess`), the values are
typed (`posts`), and the posts find their cascades (`links`, `assembly`, `joins`).
"""
