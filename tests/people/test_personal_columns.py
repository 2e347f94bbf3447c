"""Which columns count as identifying people."""

import pytest
from prereg import tables
from prereg.checkout.personal import personal_columns
from prereg.studyfile.parse import parse_study


def found(columns, extra=""):
    study = parse_study("s.prereg.toml", f'protocol = ["P.md"]\noutcomes = ["r/"]\n{extra}'.encode())
    return personal_columns(tables.from_columns("t.csv", columns), study)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("IPAddress", ["", "1.2.3.4"]),
        ("ipaddr", ["2001:db8::7"]),
        ("RecipientEmail", ["a", "b", "c", "ann@mail.example"]),
        ("RecipientFirstName", ["", "Zoë"]),
        ("Recipient Last Name", ["李"]),
        ("LocationLatitude", ["51.4964"]),
        ("LocationLongitude", ["-0,1224"]),
        ("_gps_latitude", ["-1.2921"]),
        ("first_name", ["Ann"]),
        ("participant.lastName", ["O'Neill"]),
        ("What is your name?", ["Ann Lee"]),
        ("redcap_survey_identifier", ["Ann Lee"]),
        ("telephone_1", ["2025550100"]),
        ("Phone number", ["(202) 555-0100"]),
        ("dob", ["1980-02-29"]),
        ("mrn", ["00412345"]),
        ("address", ["12 High Street, Leeds"]),
        ("Q17", ["", "n/a", " ann@mail.example ", "no thanks", "Bo <bo@mail.example>"]),
        ("Q18", ["+44 20 7946 0000", "202-555-0100"]),
        ("client", ["192.0.2.1", "2001:db8::7", "10.0.0.3"]),
    ],
)
def test_details_count(header, cells):
    assert found({header: cells}) == [header]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("name", ["Ann Lee"]),
        ("model_name", ["small"]),
        ("model_full_name", ["small"]),
        ("full_name", ["owner/repository"]),
        ("transcript", ["Write to ann@mail.example today.", "The host is 192.0.2.1"]),
        ("RecipientEmail", ["", " "]),
        ("IPAddress", ["*******"]),
        ("RecipientLastName", ["Recipient Last Name", '{"ImportId":"recipientLastName"}', "*******"]),
        ("first_name", ["[REDACTED]", "Anonymous", "NA", "0" * 31 + "a"]),
        ("email", ["0", "1"]),
        ("phone", ["Android", "iPhone 12"]),
        ("app", ["1.2.3.4", "2.0.1.117", "120.0.0.0", "120.0.6099.109"]),
        ("Q1_Version", ["99.1.44.2"]),
        ("host", ["127.0.0.1"]),
        ("address", ["0x7ffe12"]),
        ("latitude", ["51.4964"]),
        ("metric", ["pass@1", "logo@2x.png", "model@2024.10"]),
        ("time", ["12:30:45", "2027-01-02", "+0.1234567891"]),
    ],
)
def test_look_alikes_do_not_count(header, cells):
    assert found({header: cells}) == []


def test_other_headers_make_a_column_known():
    assert found({"IP Address": ["192.0.2.1"], "Latitude": ["51.49"]}) == ["IP Address", "Latitude"]
    older = {f"V{number}": ["1"] for number in range(1, 11)}
    assert found(older | {"V3": ["Anonymous"]}) == []
    assert found(older | {"V3": ["Lee, Ann"], "V6": ["192.0.2.1"]}) == ["V3", "V6"]


def test_public_columns_are_passed():
    columns = {"Email": ["ann@mail.example"], "last_name": ["Lee"]}
    assert found(columns, 'public_columns = ["email"]') == ["last_name"]


def test_one_address_in_a_long_empty_column_is_found():
    rare = [""] * 20_000
    rare[12_345] = "ann@mail.example"
    numbers = [f"{row}.5" for row in range(20_000)]
    assert found({"Q9": rare, "score": numbers}) == ["Q9"]


def test_a_label_in_the_second_header_row_counts_like_a_header():
    export = (
        "ResponseId,Q1,Q2,RecipientEmail\n"
        "Response ID,How can we reach you? - First name,How much do you like your first name?,Recipient Email\n"
        + ",".join(f'"{{""ImportId"":""{name}""}}"' for name in ("_recordId", "QID1", "QID2", "recipientEmail"))
        + "\nR_1,Ann,Very much,\n"
    )
    study = parse_study("s.prereg.toml", b'protocol = ["P.md"]\noutcomes = ["r/"]\n')
    assert personal_columns(tables.read(export.encode(), "t.csv"), study) == ["Q1"]
