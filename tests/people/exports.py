"""Synthetic downloads in the layouts of Qualtrics and REDCap. Nobody in them exists."""

import csv
import io
import json

QUALTRICS = {
    "StartDate": "Start Date",
    "EndDate": "End Date",
    "Status": "Response Type",
    "IPAddress": "IP Address",
    "Progress": "Progress",
    "Duration (in seconds)": "Duration (in seconds)",
    "Finished": "Finished",
    "RecordedDate": "Recorded Date",
    "ResponseId": "Response ID",
    "RecipientLastName": "Recipient Last Name",
    "RecipientFirstName": "Recipient First Name",
    "RecipientEmail": "Recipient Email",
    "ExternalReference": "External Data Reference",
    "LocationLatitude": "Location Latitude",
    "LocationLongitude": "Location Longitude",
    "DistributionChannel": "Distribution Channel",
    "UserLanguage": "User Language",
    "attention": "Please choose the third answer.",
    "rating": "How much do you agree,\non the whole?",
    "condition": "condition",
}
DETAILS = ("mail.example", "Lastname", "192.0.2.", "51.40")


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def arm_of(person):
    return ("control", "treatment")[(person + person // 2 * 7919 % 11) % 2]


def response(person):
    """The first two are previews. Of every twenty, one leaves before the randomizer and one after it."""
    day = f"2026-03-{1 + person // 10:02} 10:{person % 10:02}:00"
    is_preview = person < 2
    has_left = person % 20 in (9, 18)
    condition = "" if person % 20 == 9 else arm_of(person)
    answers = ["", ""] if has_left else [2 if person % 25 == 4 else 3, 1 + person % 5 + 2 * (condition == "treatment")]
    return [
        *(day, day, int(is_preview), "" if is_preview else f"192.0.2.{person % 250 + 1}"),
        *(40 if has_left else 100, 60 + person * 31 % 97, int(not has_left), day, f"R_{person}"),
        *(f"Lastname{person}", "Ann", f"p{person}@mail.example", "", f"51.40{person:03}", "-0.1224"),
        *("preview" if is_preview else "email", "EN", *answers, condition),
    ]


def qualtrics(people):
    import_ids = [json.dumps({"ImportId": name}, separators=(",", ":")) for name in QUALTRICS]
    return as_csv([QUALTRICS, QUALTRICS.values(), import_ids, *map(response, people)])


def patient(person, is_due):
    """Of every twenty, one is never randomised and two drop out."""
    arm = "" if person % 20 == 9 else arm_of(person)
    baseline = 30 + person * 17 % 41
    is_seen = is_due and arm and person % 10 != 3
    followup = baseline // 2 + 20 + person * 13 % 9 + 8 * (arm == "treatment")
    visit = [followup, int(person % 7 == 0), 2] if is_seen else ["", "", 0]
    details = ["Ann", f"Lastname{person}", f"p{person}@mail.example", f"(202) 555-0{person:03}", "1980-02-29"]
    return [person + 1, "", *details, arm, baseline, 2, *visit]


def redcap(people, followed_up):
    header = "record_id redcap_survey_identifier first_name last_name email telephone dob arm baseline"
    header += " enrolment_complete followup adverse_event visit_complete"
    return "\ufeff" + as_csv([header.split(), *(patient(person, person < followed_up) for person in people)])
