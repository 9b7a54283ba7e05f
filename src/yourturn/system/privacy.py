"""Names the macOS privacy settings, for messages that tell a person what to allow."""

SETTINGS = "System Settings > Privacy & Security"
# An app that has not been allowed gets "No route to host" (Apple's TN3179).
LOCAL_NETWORK = f"If it is on your own network, allow yourturn under {SETTINGS} > Local Network."
