import json

from tests.serving import Site


def test_a_served_gateway_logs_one_json_object_a_line(tmp_path):
    with Site(tmp_path, endpoint={"groqFilter": "_type ==\n"}).serve() as server:
        assert server.agent.post("ping").status_code == 503
        [line] = [json.loads(line) for line in server.log.read_text().splitlines() if "default.yaml" in line]
    assert (line["level"], line["logger"]) == ("error", "vitrine.service.gateway")
    assert line["time"].endswith("+00:00")
