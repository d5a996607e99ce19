"""Card Revenge. Players go by the colours of their pawns."""
