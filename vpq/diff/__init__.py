"""Text to patch values and back. Nothing here touches a file."""
