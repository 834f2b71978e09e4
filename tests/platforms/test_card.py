import subprocess
import sys

import pytest

from bitflume.platforms import list_cards, load_card
from bitflume.platforms.card import CARDS
from bitflume.spec.errors import InputError


@pytest.mark.parametrize(
    ("name", "gib", "gb_per_s", "ports", "bits", "lut", "dsp", "bram_mb", "mhz"),
    [
        ("zu9eg", 16, 19, 3, 128, 274_000, 2520, 32.1, 150),
        ("u280", 8, 460, 32, 256, 1_304_000, 9024, 70.9, 300),
        ("u50", 8, 316, 30, 256, 872_000, 5952, 47.3, 300),
        ("u55c", 16, 460, 32, 256, 1_304_000, 9024, 70.9, 300),
    ],
)
def test_cards_hold_their_published_figures(name, gib, gb_per_s, ports, bits, lut, dsp, bram_mb, mhz):
    card = load_card(name)
    assert (card.name, card.capacity_bytes, card.ports, card.port_bits) == (name, gib << 30, ports, bits)
    assert (int(card.peak_gb_per_s), card.kernel_mhz) == (gb_per_s, mhz)
    assert (card.resources.lut, card.resources.dsp) == (lut, dsp)
    assert card.resources.bram * 36 / 1024 == pytest.approx(bram_mb, abs=0.051)


def test_the_list_and_the_nearest_name():
    assert list_cards() == ["ideal", "u280", "u50", "u55c", "zu9eg"]
    assert load_card("U55C") == load_card("u55c")
    with pytest.raises(InputError, match=r"no platform 'u55'; did you mean 'u55c'\?"):
        load_card("u55")


def edited(tmp_path, old, new):
    text = (CARDS / "u55c.toml").read_text()
    assert old in text
    path = tmp_path / "my card.toml"
    path.write_text(text.replace(old, new))
    return path


def test_one_file_adds_a_card(tmp_path):
    card = load_card(str(edited(tmp_path, "ports = 32", "ports = 8")))
    assert (card.name, card.ports, card.channel_near(7)) == ("my card", 8, 7)
    with pytest.raises(InputError, match="ports 0 to 7, not 8"):
        card.channel_near(8)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("banks =", "bank =", r"no key 'dram.bank'; did you mean 'dram.banks'\?"),
        ("uram = 960", "", "resources.uram is missing"),
        ("ports = 32", "ports = 0", "ports must be between 1 and 64, not 0"),
        ("ports = 32", "ports = true", "ports must be a whole number"),
        ("ports = 32", "ports = 2.5", "ports must be a whole number"),
        ("ports = 32", "ports = 33", "33 ports exceed 32 channels"),
        ("ports = 32", "ports = ", "line 4"),
        ("kernel_mhz = 300", "kernel_mhz = nan", "kernel_mhz must be between"),
        ("kernel_mhz = 300", 'kernel_mhz = "300"', "kernel_mhz must be a number"),
        ("bits = 256", "bits = 100", "port.bits must be one of"),
        ("[host]", "[[host]]", "host must be a table"),
        ('"hbm"', '"ddr"', r"takes no \[switch\] table"),
        ("refresh_ns = 350", "refresh_ns = 3900", "refresh_interval_ns must be at least"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_key(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"my card.toml: .*{message}"):
        load_card(edited(tmp_path, old, new))


def test_an_unreadable_file_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*No such file"):
        load_card(tmp_path / "card.toml")
    (tmp_path / "card.toml").write_bytes(b"\xff\xfe")
    with pytest.raises(InputError, match="utf-8"):
        load_card(tmp_path / "card.toml")


def test_importing_needs_nothing_heavy():
    code = "import sys, bitflume.platforms; assert not {'numpy', 'myhdl', 'bitflume.sim'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_letter_case_of_the_suffix_and_the_memory_kind_is_free(tmp_path):
    path = tmp_path / "u55c.TOML"
    path.write_text((CARDS / "u55c.toml").read_text().replace('"hbm"', '"HBM"'))
    assert load_card(path) == load_card("u55c")
