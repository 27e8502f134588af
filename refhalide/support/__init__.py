"""What every layer needs: errors, source lines, limits, wording and files."""
