"""A window that shows frames and knows which keys are held."""

import os
from typing import Self

import numpy as np

from hprofile.errors import HProfileError

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame


class Window:
    """A window, which Space pauses and Escape closes."""

    def __init__(self, title: str, fps: float, zoom: int = 1) -> None:
        self._title = title
        self._fps = fps
        self._zoom = zoom
        self._clock = pygame.time.Clock()
        self._paused = False
        self.open = True
        self.held: list[int] = []  # in the order in which they were pressed

    def __enter__(self) -> Self:
        cure = "Run it on a desktop, or write an agent's episode to a file with --video."
        try:
            pygame.display.init()
        except pygame.error as error:
            raise HProfileError(f"cannot open a window: {error}. {cure}") from error
        # Without a display SDL falls back on a driver that shows nothing.
        if pygame.display.get_driver() in ("offscreen", "dummy") and not os.environ.get("SDL_VIDEODRIVER"):
            pygame.display.quit()
            raise HProfileError(f"cannot open a window: there is no display. {cure}")
        pygame.display.set_caption(self._title)
        return self

    def __exit__(self, *_: object) -> None:
        pygame.display.quit()

    def show(self, frame: np.ndarray) -> None:
        """Show a frame, and return when the next one is due."""
        size = self._zoom * frame.shape[1], self._zoom * frame.shape[0]
        screen = pygame.display.get_surface() or pygame.display.set_mode(size)
        screen.blit(pygame.transform.scale(pygame.surfarray.make_surface(frame.swapaxes(0, 1)), size), (0, 0))
        while True:
            pygame.display.flip()
            self._clock.tick(self._fps)
            for event in pygame.event.get():
                self._handle(event)
            if not (self._paused and self.open):
                return

    def _handle(self, event: pygame.event.Event) -> None:
        pressed = event.key if event.type == pygame.KEYDOWN else None
        if event.type == pygame.QUIT or pressed == pygame.K_ESCAPE:
            self.open = False
        elif pressed == pygame.K_SPACE:
            self._paused = not self._paused
        elif pressed is not None:
            self.held.append(pressed)
        elif event.type == pygame.KEYUP:
            self.held = [key for key in self.held if key != event.key]
