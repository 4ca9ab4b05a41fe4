"""What every Records must do. Subclass it, with the fixtures `records` and a fresh `namespace`."""

import asyncio
import base64

import pytest

from hone.api import names
from hone.ports.records import Conflict, Deposed, Key, Refused, fenced

DIGEST = "sha256:" + "0" * 64


def config_map(namespace, name="one", labels=None, **fields):
    metadata = {"name": name, "namespace": namespace} | ({"labels": labels} if labels else {})
    return {"apiVersion": "v1", "kind": names.CONFIG_MAP, "metadata": metadata, "data": {"a": "1"}} | fields


def candidate(namespace):
    """Of the four resources, the one that a running operator leaves alone."""
    spec = {"run": "run", "baseDigest": DIGEST, "changes": {"set": {"prompt.md": "x"}}, "generator": "authored"}
    metadata = {"name": "one", "namespace": namespace}
    return {"apiVersion": names.API_VERSION, "kind": names.CANDIDATE, "metadata": metadata, "spec": spec}


def with_metadata(obj, **fields):
    return obj | {"metadata": obj["metadata"] | fields}


def with_status(obj, **fields):
    return obj | {"status": obj["status"] | fields}


def version(obj):
    return obj["metadata"]["resourceVersion"]


class RecordsContract:
    async def test_an_absent_object_is_none(self, records, namespace):
        assert await records.get(names.CONFIG_MAP, namespace, "absent") is None

    async def test_create_gives_an_identity_and_get_returns_the_same(self, records, namespace):
        made = await records.create(config_map(namespace))
        assert all(made["metadata"][field] for field in ("uid", "resourceVersion", "creationTimestamp"))
        assert await records.get(*Key.of(made)) == made

    async def test_what_is_given_and_what_is_returned_are_copies(self, records, namespace):
        given = config_map(namespace)
        made = await records.create(given)
        made["data"]["a"] = "changed"
        assert given == config_map(namespace)
        assert (await records.get(*Key.of(made)))["data"] == {"a": "1"}

    async def test_bytes_come_back_exactly(self, records, namespace):
        data = {"text": "\ufeffé 😀\r\n\t<&> \n\n", "empty": ""}
        binary = {"blob": base64.b64encode(bytes(range(256))).decode()}
        await records.create(config_map(namespace, data=data, binaryData=binary))
        read = await records.get(names.CONFIG_MAP, namespace, "one")
        assert (read["data"], read["binaryData"]) == (data, binary)

    async def test_a_name_is_taken_once(self, records, namespace):
        first = await records.create(config_map(namespace))
        with pytest.raises(Conflict):
            await records.create(config_map(namespace, data={"a": "2"}))
        assert await records.get(*Key.of(first)) == first

    async def test_generate_name_adds_five_characters(self, records, namespace):
        wanted = config_map(namespace) | {"metadata": {"generateName": "made-", "namespace": namespace}}
        made = {(await records.create(wanted))["metadata"]["name"] for _ in range(2)}
        assert [(name[:5], len(name)) for name in made] == [("made-", 10)] * 2

    @pytest.mark.parametrize("fields", [{"name": "Not_A_Name"}, {"data": {"a/b": "1"}}, {"data": {"a": "x" * 1100000}}])
    async def test_an_invalid_object_is_refused(self, records, namespace, fields):
        with pytest.raises(Refused):
            await records.create(config_map(namespace, **fields))

    async def test_find_needs_every_label_and_gives_whole_objects(self, records, namespace):
        both = await records.create(config_map(namespace, "both", {"x": "1", "y": "2"}))
        await records.create(config_map(namespace, "half", {"x": "1", "y": "3"}))
        assert await records.find(names.CONFIG_MAP, namespace, {"x": "1", "y": "2"}) == [both]
        half_too = await records.find(names.CONFIG_MAP, namespace, {"x": "1"})
        assert [each["metadata"]["name"] for each in half_too] == ["both", "half"]

    async def test_a_namespace_hides_its_objects_from_another_but_not_from_all(self, records, namespace):
        made = await records.create(config_map(namespace, labels={"contract": namespace}))
        assert await records.get(names.CONFIG_MAP, "elsewhere", "one") is None
        assert await records.find(names.CONFIG_MAP, "elsewhere", {"contract": namespace}) == []
        assert await records.find(names.CONFIG_MAP, None, {"contract": namespace}) == [made]

    async def test_replace_moves_the_version_and_keeps_the_identity(self, records, namespace):
        old = await records.create(config_map(namespace))
        new = await records.replace(old | {"data": {"b": "2"}})
        assert (new["data"], new["metadata"]["uid"]) == ({"b": "2"}, old["metadata"]["uid"])
        assert version(new) != version(old)

    async def test_a_write_that_changes_nothing_keeps_the_version(self, records, namespace):
        plain = await records.create(config_map(namespace))
        assert version(await records.replace(plain)) == version(plain)
        resource = await records.replace_status(with_status(await records.create(candidate(namespace)), reason="x"))
        assert version(await records.replace_status(resource)) == version(resource)

    async def test_a_stale_version_writes_and_deletes_nothing(self, records, namespace):
        old = await records.create(candidate(namespace))
        new = await records.replace(with_metadata(old, labels={"a": "1"}))
        with pytest.raises(Conflict):
            await records.replace(with_metadata(old, labels={"a": "2"}))
        with pytest.raises(Conflict):
            await records.replace_status(with_status(old, reason="late"))
        with pytest.raises(Conflict):
            await records.delete(old)
        assert await records.get(*Key.of(old)) == new

    async def test_a_replace_without_a_version_is_a_conflict(self, records, namespace):
        await records.create(config_map(namespace))
        with pytest.raises(Conflict):
            await records.replace(config_map(namespace, data={"a": "2"}))

    async def test_of_racing_writes_one_wins(self, records, namespace):
        old = await records.create(config_map(namespace))
        writes = (records.replace(old | {"data": {"b": str(n)}}) for n in range(4))
        results = await asyncio.gather(*writes, return_exceptions=True)
        assert [each for each in results if not isinstance(each, Conflict)] == [await records.get(*Key.of(old))]

    async def test_replace_does_not_bring_back_what_is_gone(self, records, namespace):
        old = await records.create(config_map(namespace))
        await records.delete(old)
        with pytest.raises(Conflict):
            await records.replace(old | {"data": {"a": "2"}})
        assert await records.get(*Key.of(old)) is None

    async def test_an_object_made_again_is_another(self, records, namespace):
        old = await records.create(config_map(namespace))
        await records.delete(old)
        new = await records.create(config_map(namespace))
        assert new["metadata"]["uid"] != old["metadata"]["uid"]
        with pytest.raises(Conflict):
            await records.replace(old | {"data": {"a": "2"}})
        with pytest.raises(Conflict):
            await records.delete(old)

    async def test_an_immutable_config_map_takes_labels_but_no_data(self, records, namespace):
        old = await records.create(config_map(namespace, immutable=True))
        with pytest.raises(Refused):
            await records.replace(old | {"data": {"a": "2"}})
        assert names.label(await records.replace(with_metadata(old, labels={"a": "1"})), "a") == "1"

    async def test_an_immutable_spec_is_refused(self, records, namespace):
        old = await records.create(candidate(namespace))
        with pytest.raises(Refused, match="cannot change"):
            await records.replace(old | {"spec": old["spec"] | {"generator": "another"}})

    async def test_a_new_resource_is_unobserved_whatever_status_it_was_given(self, records, namespace):
        made = await records.create(candidate(namespace) | {"status": {"stage": "proposed", "observedGeneration": 1}})
        assert (made["metadata"]["generation"], made["status"]["observedGeneration"]) == (1, -1)
        assert "stage" not in made["status"]

    async def test_status_and_the_rest_are_written_apart_and_neither_is_a_generation(self, records, namespace):
        obj = await records.create(candidate(namespace))
        obj = await records.replace_status(with_status(with_metadata(obj, labels={"a": "1"}), stage="stopped"))
        assert (obj["status"]["stage"], names.label(obj, "a")) == ("stopped", None)
        obj = await records.replace(with_status(with_metadata(obj, labels={"a": "2"}), stage="proposed"))
        assert (obj["status"]["stage"], names.label(obj, "a"), obj["metadata"]["generation"]) == ("stopped", "2", 1)

    async def test_a_status_outside_the_schema_is_refused(self, records, namespace):
        with pytest.raises(Refused):
            await records.replace_status(with_status(await records.create(candidate(namespace)), stage="no-such"))

    async def test_string_data_becomes_data(self, records, namespace):
        made = await records.create(config_map(namespace, kind=names.SECRET, data={}, stringData={"a": "é"}))
        assert (made["data"], "stringData" in made) == ({"a": "w6k="}, False)

    async def test_deleting_twice_is_no_error(self, records, namespace):
        made = await records.create(config_map(namespace))
        await records.delete(made)
        await records.delete(made)
        assert await records.get(*Key.of(made)) is None

    async def test_what_is_owned_goes_with_its_owner(self, records, namespace):
        owner, other = [await records.create(config_map(namespace, name)) for name in ("owner", "other")]
        reference = {"apiVersion": "v1", "kind": names.CONFIG_MAP, "name": "owner", "uid": owner["metadata"]["uid"]}
        child = await records.create(with_metadata(config_map(namespace, "child"), ownerReferences=[reference]))
        await records.delete(owner)
        # The API server collects in the background.
        async with asyncio.timeout(120):
            while await records.get(*Key.of(child)):
                await asyncio.sleep(0.2)
        assert await records.get(*Key.of(other)) == other

    async def test_an_event_that_cannot_be_posted_is_no_error(self, records, namespace):
        made = await records.create(config_map(namespace))
        assert await records.post_event(with_metadata(made, namespace="elsewhere"), "Tried", "x" * 5000) is None

    async def test_a_namespace_is_one_tenant(self, records, namespace):
        tenant = await records.tenant(namespace)
        assert tenant == await records.tenant(namespace) != await records.tenant("default")

    async def test_behind_a_fence_only_the_holder_writes_and_anyone_reads(self, records, namespace):
        with fenced(lambda: True):
            made = await records.create(candidate(namespace))
        writes = {
            records.create: config_map(namespace),
            records.replace: with_metadata(made, labels={"a": "b"}),
            records.replace_status: with_status(made, observedGeneration=1),
            records.delete: made,
        }
        with fenced(lambda: False):
            for write, obj in writes.items():
                with pytest.raises(Deposed):
                    await write(obj)
            assert await records.get(*Key.of(made)) == made
        await records.create(config_map(namespace))
