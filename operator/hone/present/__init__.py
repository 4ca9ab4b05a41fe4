"""The words and number formats in which a change is put to a person. The terminal, exports and pages lay them out.

Every text here is plain, and may hold other people's words. Each view masks and escapes it in its own way.
"""
