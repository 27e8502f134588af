"""Hexagon's memory system. `course` walks the loop nest once, and the other modules each read what it found."""
