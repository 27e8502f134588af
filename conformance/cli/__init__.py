"""The `refhalide` command."""
