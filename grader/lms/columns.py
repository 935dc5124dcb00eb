"""The headers under which tables say who a row is about, folded as `values.folded` does."""

ID_HEADERS = {
    "username": ("username", "user", "login", "loginid", "sisloginid", "netid"),
    "number": (
        "orgdefinedid",
        "sisuserid",
        "studentid",
        "studentnumber",
        "studentno",
        "studynumber",
        "idnumber",
        "sid",
    ),
    "email": ("email", "emailaddress", "mail"),
    "id": ("id", "userid", "rosteridentifier", "identifier", "student"),
    "github": ("github", "githubusername"),
    "canvas": ("canvas", "canvasid", "canvasuserid"),
    "moodle": ("participant", "participantid"),
}
"""By kind of id, the most lasting kind first."""

FULL_NAME = ("name", "fullname", "studentname")
FIRST_NAME = ("firstname", "givenname", "forename")
LAST_NAME = ("lastname", "surname", "familyname")
GROUP = ("group", "groupname", "team", "teamname")

IDS = frozenset(header for headers in ID_HEADERS.values() for header in headers)
PERSONAL = IDS.union(FULL_NAME, FIRST_NAME, LAST_NAME, GROUP)
