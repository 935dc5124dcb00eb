"""What learning management systems give and take: downloads, rosters and other tables."""
