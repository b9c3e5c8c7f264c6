"""The boundary's property test, with the guarded side in PostgreSQL."""

import os
from tempfile import TemporaryDirectory

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.app.content import test_boundary_promise as promise
from tests.app.sources.postgresql.archive import Archive, slow
from tests.serving import Site
from vitrine.auth.authorization import EndpointRequest
from vitrine.mcp.service import ToolCall
from vitrine.service.endpoint_service import EndpointService
from vitrine.service.gateway import Gateway
from vitrine.settings.config import load_settings

EXAMPLES = 4 * int(os.environ.get("VITRINE_TEST_SEEDS", "2"))
SOURCES = {"content": {"dataset": "archive", "inMemory": False}}


@slow
def test_answers_are_those_of_a_file_without_the_hidden_content(postgres_url, monkeypatch):
    from_a_file = promise.answers

    async def answers(documents, endpoint, url, tool_calls):
        if "hiddenFields" not in endpoint:
            return await from_a_file(documents, endpoint, url, tool_calls)
        async with Archive(postgres_url) as archive:
            archive.replace(documents)
        with TemporaryDirectory() as folder:
            gateway = Gateway(load_settings(Site(folder, (), endpoint, database=postgres_url, sources=SOURCES).config))
            try:
                request = EndpointRequest.by(promise.CALLER, "default", url)
                service = await EndpointService.connect(gateway, request, gateway.database.revisions())
                return [await service.call_tool(ToolCall(*call)) for call in tool_calls]
            finally:
                await gateway.close()

    @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
    @given(
        st.tuples(
            promise.datasets,
            st.sampled_from(["published", "drafts", "raw", "spring"]),
            st.sampled_from(list(promise.FILTERS)),
            promise.hidden_fields,
            promise.visible_fields,
            st.sampled_from(list(promise.PRIVATE_IDS)),
            st.sampled_from(["referenced", "referenced", "all"]),
            st.sampled_from([{}, {"linkResolver": '"/" + coalesce(note, link->title, _id)'}]),
            st.just({}) | st.fixed_dictionaries({"groqFilter": promise.conditions}),
            st.lists(promise.calls, min_size=4, max_size=8),
        )
    )
    def check(case):
        promise.test_answers_are_those_of_a_dataset_without_the_hidden_content.hypothesis.inner_test(*case)

    monkeypatch.setattr(promise, "answers", answers)
    check()
