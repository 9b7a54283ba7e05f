"""Thin wrappers around the operating system. Nothing here knows about agents or alerts."""
