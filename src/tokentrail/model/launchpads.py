"""Wallets that sign launches for everyone who uses a launch tool, and so tell nothing of who is behind one."""

LAUNCHPAD_WALLETS = {
    "11111111111111111111111111111111": "no wallet",
    "TSLvdd1pWpHVjahSpsvCXUbgwsL3JAcvokwaKt1eokM": "pump.fun",
    "WLHv2UAZm6z4KyaaELi5pjdbJh6RESMva1Rnn8pJVVh": "Raydium LaunchLab",
    "5qWya6UjwWnGVhdSBL3hyZ7B45jbk6Byt1hwd7ohEGXE": "Believe",
    "BAGSB9TpGrZxQbEsrEznv5jXXdwyP6AXerN8aVRiAmcv": "Bags",
    "5CEbueQnq1Ym2uSSx2xXds3jQAqT1BDnkA59RZobSPAG": "StonkFun",
}
