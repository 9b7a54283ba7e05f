"""Where cards appear. Each sink works towards the wanted cards; repeating a step is harmless."""
