from tests.repository import move_to, small_shop


def test_a_bad_pull_request_fails_on_a_solr_container(runner, open_pull_request, tmp_path):
    shop = small_shop(tmp_path / "shop")
    move_to(shop, "solr", "9.10.1")
    shop.merge()
    shop.replace("search/conf/solrconfig.xml", "title^3 text", "text")
    shop.commit()
    job = open_pull_request(shop.path)
    with runner.step(job) as step:
        volumes = {mount["Name"] for mount in step.wait_for_engine().attrs["Mounts"]}
        assert step.exit_code() == 1
        assert step.engines() == []
    assert volumes and not volumes & {volume.name for volume in runner.docker.volumes.list()}
    assert "steel kettle" in job.github.comments_by()[0]["body"]
