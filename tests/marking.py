"""A course with a written question, and markers who use the app without a browser."""

import contextlib
import json
import re

from courses import MODEL
from gradebooks import SETTINGS, Term, recorded

from grader.batch.scheduling import Outcome
from grader.marking.app import create_app
from grader.marking.markers import Team
from grader.results.gradebook import Gradebook

QUESTION = """
[questions.essay]  # marked in week 3
points = 5
manual = true
rubric = [{ text = "Sums", points = 2 }, { text = "Divides", points = 3 }, { text = "Waffles", points = -1 }]
"""


def written(text, before=""):
    return f'{before}{MODEL}\n\n# %% essay\nr"""\n{text}\n"""\n'


def notebook(*cells):
    """Each is the text of a code cell, or a cell."""
    made = [cell if isinstance(cell, dict) else {"cell_type": "code", "source": cell} for cell in cells]
    return json.dumps({"cells": made, "nbformat": 4})


def markdown(text, **more):
    return {"cell_type": "markdown", "source": text, **more}


def with_essay(folder, files):
    """Every submission passes its tests, which give 10 points."""
    term = Term(folder)
    term.append(SETTINGS, QUESTION)
    term.append(
        "solutions/stats/stats.py", '# %% essay\n# BEGIN SOLUTION\n"Sum, then divide."\n# END SOLUTION'
    )
    term.append("solutions/stats/README.md", "## Why (`essay`, 5 points)\nExplain the mean.")
    term.run_queued = lambda queued: Outcome(queued.submission, [recorded()[MODEL]])
    term.batch(files)
    return term


@contextlib.contextmanager
def markers_of(term, *names, **options):
    """The instructor, who is called Ida, and then the others."""
    course = term.assignment.course
    team = Team(course, "Ida", names, **options)
    with Gradebook(course) as book:
        app = create_app(course, book, team)
        yield [Person(app.test_client(), team, marker) for marker in team.members]


class Person:
    def __init__(self, client, team, marker):
        self.client, self.team, self.root = client, team, f"/{marker.secret}/stats"

    def alias(self, student):
        return self.team.alias("stats", student)

    def get(self, path, **options):
        return self.client.get(self.root + path, **options)

    def post(self, path, **options):
        return self.client.post(self.root + path, **options)

    def open(self, student, question="essay"):
        return Page(self, self.get(f"/mark/{question}/{self.alias(student)}"))

    def next(self, query=""):
        response = self.get(f"/mark/essay/next?{query}")
        return Page(self, response) if response.status_code == 200 else None

    def rubric(self):
        return Page(self, self.get("/mark/essay/")).state["rubric"]

    def edit_rubric(self, change, rubric=None):
        """`change` gives the new items from the old."""
        rubric = rubric or self.rubric()
        return self.post("/mark/essay/rubric", json=rubric | {"items": change(rubric["items"])})


class Page:
    def __init__(self, person, response):
        assert response.status_code == 200, response.text[-500:]
        self.person, self.html = person, response.text
        self.state = json.loads(re.search(r'id="state">(.*?)</script>', self.html)[1])

    @property
    def answer(self):
        """The part of the page that shows the student's work."""
        return self.html.partition('id="answer"')[2].partition("</article>")[0]

    def save(self, **changes):
        marking = self.state["marking"] | changes
        response = self.person.client.post(
            self.state["save"], json={"seen": self.state["seen"], "marking": marking}
        )
        if response.status_code == 200:
            self.state |= {"marking": marking, "seen": response.json["seen"]}
        return response
