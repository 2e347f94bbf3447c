import prereg


def test_the_first_call_sees_a_study_file_that_has_moved(repo):
    study_file = 'protocol = ["PROTOCOL.md"]\noutcomes = ["results/"]\n'
    repo.write({"old/s1.prereg.toml": study_file, "old/PROTOCOL.md": "TODO\n"})
    study = prereg.Study(path=repo.path)
    (repo.path / "old").rename(repo.path / "new")
    assert [problem.file for problem in study.check()] == ["new/PROTOCOL.md"]
