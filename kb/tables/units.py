"""Currencies and units of measure. The patterns suit both Python's and Arrow's regular expressions."""

import re

_CODES = (  # of ISO 4217, less those that are likelier to be words
    "AED ARS AUD BAM BDT BGN BHD BRL BYN CAD CHF CLP CNY COP CZK DKK DZD EGP EUR GBP GEL GHS HKD HRK HUF IDR "
    "ILS INR IQD IRR ISK JOD JPY KES KRW KWD KZT LKR MAD MDL MKD MXN MYR NGN NOK NPR NZD OMR PEN PHP PKR PLN "
    "QAR RMB RON RSD RUB SAR SEK SGD THB TND TRY TWD TZS UAH UGX USD UYU UZS VND XAF XOF ZAR"
)
_SHORT_NAMES = "Kč zł Ft kr Kr lei Fr Rs Rp RM лв грн руб 円 元 원"
CURRENCY = rf"(?:[A-Z]{{0,2}}[$¢£¥฿₠-⃀]|{'|'.join(_CODES.split())}|(?:{'|'.join(_SHORT_NAMES.split())})\.?)"

_MEASURE = r"[kcmµμ]?(?:[gmlLsWV]|Wh|Hz|Pa)|°[CF]?|h|min|lbs?|ft|mmHg|(?:year|month|week|day|hour)s"
_KNOWN = re.compile(rf"{CURRENCY}|%|(?:{_MEASURE})[²³]?(?:/\w+)?")
# After a number, these words scale it or make it a date or a time.
_NO_UNIT = re.compile(
    r"[kKMB]|(?i:bn|mn|mil|mio|mln|mld|mrd|tis|tys|млн|тыс|万|億|thousands?|[mb]illions?|lakhs?|crores?|[ap]m"
    r"|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\.?"
)
_NUMBER = r"[-+−–(]?[.,]?\d[\d.,'’\s]*?[-–—)]*"
_BEFORE = re.compile(rf"[-+−–(]?({CURRENCY})\s?{_NUMBER}")
_AFTER = re.compile(rf"{_NUMBER}(\s?)({CURRENCY}|%|(?:°|[^\W\d_]){{1,8}}(?:/\w+)?\.?)\)?")


def unit_in(cell: str) -> str | None:
    """The unit of an amount such as `EUR 5` or `3.5 kg`. `Room 5` and `12B` are names, and have none."""
    if found := _BEFORE.fullmatch(cell):
        return found[1]
    found = _AFTER.fullmatch(cell)
    if found and (is_known_unit(found[2]) or (found[1] and not _NO_UNIT.fullmatch(found[2]))):
        return found[2]
    return None


def is_known_unit(word: str) -> bool:
    return bool(_KNOWN.fullmatch(word))


def is_currency(word: str) -> bool:
    return bool(re.fullmatch(CURRENCY, word))


def takes_point(unit: str) -> bool:
    """Whether a point after it marks an abbreviation, as in `Rs.500`, and not a fraction, as in `$.50`."""
    return is_currency(f"{unit.rstrip('.')}.")
