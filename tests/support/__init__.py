"""What the tests share: real servers, a real browser, and ways to wait for them."""
