"""Follows the sessions of other machines.

Data flows through the modules in this order, from the host to the monitor: `serve` → `writer` →
`wire` → `link` → `reader` → `mirror` → `follower` → `source`
"""
