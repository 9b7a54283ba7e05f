"""From files to sessions. File events are hints to look; sizes and records are the evidence."""
