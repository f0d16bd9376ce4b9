"""Managing agents. Chat, buttons and the CLI all give their words to `orders.carry_out`."""
