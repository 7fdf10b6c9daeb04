from delivery.receiver.admin import received, screens

__all__ = ["received", "screens"]
