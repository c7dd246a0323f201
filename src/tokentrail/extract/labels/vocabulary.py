"""The words that labels are made of.

There is no end to the names for wallets and pools, so a label is sure to name the mint only if every word of it is
known to. The lists of wallets and of other tokens serve to overrule weaker evidence.
"""

import re
from enum import Enum, auto
from unicodedata import normalize

from tokentrail.extract.regex import regex

GAP = "\t"
"""Stands between neighbouring elements on one line, which may or may not be one phrase."""
MOST_NAME_WORDS = 3
OF_TOKENS = (
    *(b"olana", b"SOLANA", b"okenomics", b"pump.fun", b"dexscreener", b"CA:", b">CA<"),
    *(b"ontract address", b"ontract Address", b"ONTRACT ADDRESS", "合约地址".encode()),
)
"""A page or script that holds one of these speaks of tokens."""


class Label(Enum):
    MINT = auto()
    LIKELY = auto()
    """A mint's label under a heading that leaves doubt, such as "Partners"."""
    DOUBTFUL = auto()
    """A mint's label with a name that the site does not call itself by, such as "Bonk CA"."""
    ANOTHERS = auto()
    """Another token's, or an old or false one."""
    NOT_A_MINT = auto()
    SOMETHING_ELSE = auto()
    """It has a label of its own, which does not call it the mint."""
    NONE = auto()


def _any_word(words: str, unspaced: str = "") -> re.Pattern[str]:
    """`unspaced` holds stems, and words of scripts that are written without spaces. `~` is a space."""
    whole = "|".join(words.split()).replace("~", " ")
    return regex("|".join([rf"(?<![^\W\d_])(?:{whole})(?![^\W\d_])", *unspaced.split()]))


LABEL = (
    r"(?<![a-z])(?:c\.?a|contracts?|mint|token[ _\t-]?(?:add?r(?:esse?)?|id)|contrat[ot]?o?"
    r"|(?:kontra[kt]t?|vertrags)(?:adresse)?|sözleşme|hợp đồng)(?![a-z])"
    r"|合约|合約|代币地址|コントラクト|컨트랙트|контракта?"
)
OWN = regex(LABEL)
NOT_A_MINT = _any_word(
    """lp pools? pairs? amm liquidity wallets? treasury vaults? dev developer deployer creator team marketing
    burn dona[tc]\\w+ tips? send sent deposit pre-?sale program authority owner multisig escrow staking vesting
    lock(?:ed|er)? fees? holders? bonding market~id nft collection charity buyback airdrop
    dao lottery raffle billetera carteira liquid(?:ez|it[éäà]t?|itas) likidite""",
    "钱包 錢包 捐 池 流动性 流動性 кошел ликвидн 지갑 유동성 ウォレット",
)
_WARNINGS = r"""fake scam impersonat\w+ copycat falso not~(?:our|ours|mine|us|official|buy|affiliated)
    don.t~buy"""
WARNING = _any_word(_WARNINGS)
ANOTHERS = _any_word(
    f"""{_WARNINGS} old previous former example partners? rewards? earns? inspired paired tribute friends? sister
    their sponsor(?:s|ed)? powered~by thanks~to shout-?out not~(?:the|my) deprecated legacy retired v1 antigu?o
    ancien(?:ne)? alte eski vecchi[oa] viej[oa] rugged pre-?migration migrated~from devnet testnet
    (?:made|built|created)~(?:with|using) advertisement""",
    "旧 舊 стары 이전",
)
# Warnings that vouch for the address: "everything else is a scam", "not a scam".
REASSURANCE = regex(
    r"\b(?:(?:(?:every|any)(?:thing|one) else|(?:any|all|every) others?|the rest)\b[^.!?:\n]*"
    r"|(?:not a|no) (?:scam|fake)\b)",
    re.IGNORECASE,
)
PAYMENT = _any_word("send sent deposit transfer dona[tc]\\w+ tips? support contribute pay")
OTHERS_SECTION = _any_word(
    """partners? partnerships? friends? frens sponsor(?:s|ed)? ads? advertisements? promoted
    inspirations? inspired trending related ecosystem
    (?:other|more|similar|supported|top)~(?:tokens|coins|projects) amigos socios parceiros partenaires""",
    "合作伙伴 партн",
)
WALLETS_SECTION = _any_word("pre-?sale staking vesting lock(?:s|ed)? dona[tc]\\w+ nfts? treasury pools?")
NEGATION = _any_word("no not zero without")

# Words that add nothing to a label, on either side of it.
PLAIN = _any_word(
    r"""official real only new v[2-9] mainnet network chain correct verified
    smart token coin meme(?:coin)? solana sol spl pump(?:\.?fun)?
    add?ress?e? addr id is here below copy copied click tap to on and or buy clipboard for of now live
    oficial officiel(?:le)? ufficiale offizielle[rs]? resmi direcci[oó]n endereço indirizzo alamat adresi?
    địa~chỉ chính~thức copiar copier copia kopieren salin kopyala адрес токена официальный смарт \w{0,2}копировать""",
    r"\$\w+ \w{3,8}(?:\.{2,3}|…)\w{3,8} 地址 官方 代币 代幣 智能"
    " 点击 复制 複製 アドレス 公式 トークン コピー 주소 공식 토큰 복사",
)
DETERMINER = _any_word(
    r"the our my its this del?l?o? do du des der die el la le o il nuestro nosso notre unser\w*"
)
DONE = _any_word("locked burned burnt revoked renounced")
INSTRUCTION = _any_word(
    r"copy paste verify double.check always~check import copi(?:a|ar|e|ez|er) kopiere\w*",
    "复制 копир コピー 복사",
)
TO_TRADE = _any_word(
    r"""buy swap trade get ape purchase chart charts view open go link here now ca contract explorer
    pump\w* jup\w* raydium solscan birdeye dex\w* gmgn moonshot bags phantom photon axiom letsbonk bonk\.fun
    compr[ae]r?e? achete[rz] kaufen kopen kup beli mua satın gr[aá]fico""",
    "购买 購買 购入 購入 买 交易 구매 купить график",
)
_PHRASE_END = regex(r"(?<!\bc\.a)(?<!\.\.)[.!?]\s|[\n|。！]")
WORD = regex(r"[^\W_]+")
_STYLED = regex("[\U0001d400-\U0001d7ffＡ-Ｚａ-ｚ]+")
TICKER = regex(r"\$([^\W\d]\w*)")
CAMEL = regex(r"(?<=[a-z])(?=[A-Z])")


def unstyled(text: str) -> str:
    """Bold, italic and wide letters as plain ones."""
    return text if text.isascii() else _STYLED.sub(lambda found: normalize("NFKC", found[0]), text)


def phrases_of(text: str) -> list[str]:
    text = REASSURANCE.sub("", unstyled(text)).replace("???", "tba")
    return [each.strip() for each in _PHRASE_END.split(text)]


def is_foreign(name: str, names: frozenset[str]) -> bool:
    return bool(unknown_words(name.lower().removeprefix("$"), names))


def names_a_wallet(instruction: str) -> bool:
    return bool(PAYMENT.search(instruction) or NOT_A_MINT.search(instruction.replace("your wallet", "")))


def is_of_tokens(phrase: str) -> bool:
    """Anything may have a contract or be minted, while "CA" and "token address" are said of tokens."""
    return any(each.startswith(("ca", "c.a", "token")) for each in OWN.findall(phrase))


def unknown_words(text: str, names: frozenset[str]) -> list[str]:
    return [word for word in WORD.findall(DETERMINER.sub(" ", PLAIN.sub(" ", text))) if word not in names]


def offers_to_trade(text: str) -> bool:
    return bool(TO_TRADE.search(TICKER.sub(" ", text.lower())))
