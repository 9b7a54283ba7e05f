"""Other machines' sessions.

feed's sessions → `writer` → `wire` → `link` → `reader` → `mirror` → `follower` → `source`
"""
