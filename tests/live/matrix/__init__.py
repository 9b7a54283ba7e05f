"""Every way in which an alert can stop being true, for every real agent."""
