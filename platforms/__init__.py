"""The cards that bitflume knows, and the placing of buffers in their memory."""

from bitflume.platforms.allocator import Allocator, Placement
from bitflume.platforms.card import Card, list_cards, load_card

__all__ = ["Allocator", "Card", "Placement", "list_cards", "load_card"]
