"""Races between fovea and its peers, their JSON files, and the manual's table of targets."""
