"""Reads a repository into the plain values of `model.evidence`. It never calls the rules.

    ledgers        finds each study's records and tags, without walking history
    survey         walks history once, for all studies
    gather         draws one study's `Evidence` out of the survey, in numbered steps
    content        answers the rules' `ContentRequest`
    row_answers    answers their `RowRequest`, for tables whose bytes do not settle a question
    glance         reads the events and the present files alone, which is all that `mask` needs
    memory         lets the author's everyday commands skip what an earlier reading found

Nothing here judges. What is missing or malformed is handed on, for the rules to report.
"""
