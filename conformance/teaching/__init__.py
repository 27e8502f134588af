"""For learning to schedule: advice, exercises, and a page that follows a file."""
