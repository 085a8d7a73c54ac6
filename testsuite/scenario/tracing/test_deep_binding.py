"""The preload library and all three tracers see a plug-in that is loaded with RTLD_DEEPBIND."""

import pytest

from harness import collect, functions

TRACERS = ("-H", "on", "-s", "all", "-i", "on")


def check(rows):
    assert (rows["hands_over"]["i.heapalloccnt"], rows["hands_over"]["i.heapleakcnt"]) == (1, 0)
    heap = rows["plugin_allocates"]
    assert (heap["i.heapallocbytes"], heap["i.heapleakbytes"]) == (52_100, 50_000)
    assert rows["plugin_waits"]["i.syncn"] == 2
    assert rows["plugin_writes"]["i.iowritebytes"] == 8


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_its_calls_are_traced(build, binding):
    collect("-o", "a.er", *TRACERS, build("deep_plugin.c", "-ldl"),
            build("deep_plugin.c", "-DPLUGIN", "-shared", "-fPIC", "-pthread", f"-Wl,-z,{binding}"))
    check(functions("a.er"))


@pytest.mark.parametrize("tracers", [(), TRACERS])
def test_it_keeps_its_signals_and_its_threads_are_sampled(build, tracers):
    result = collect("-o", "a.er", "-p", "hi", *tracers, build("deep_plugin.c", "-ldl"),
                     build("own_urgent_signal.c", "-shared", "-fPIC", "-pthread"), "only run")
    assert result.stdout == "1\n"
    assert functions("a.er")["worker"]["i.totalcpu"] == pytest.approx(0.1, abs=0.04)


def test_deep_binding_on_aarch64(guest_max):
    guest_max.collect("-o", "a.er", *TRACERS, guest_max.compile("deep_plugin.c", "-ldl"),
                      guest_max.compile("deep_plugin.c", "-DPLUGIN", "-shared", "-fPIC",
                                        name="deep_plugin.so"))
    check(guest_max.functions("a.er"))
