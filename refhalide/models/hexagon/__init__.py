"""Hexagon's memory system. `walk` walks the loop nest once, and the other modules each read what it found."""
