"""A request's path keeps its fixed parts."""

import json
from collections import Counter

import pytest

from tests.log_support import counted, listed, logs, top, words

ACCESS = '10.0.0.{n} - - [13/Mar/2024:10:00:00 +0000] "{method} {path} HTTP/1.1" {status} 7 "-" "{agent}"'
BALANCER = (
    "https 2024-03-13T10:00:00.1Z app/shop/50dc 10.0.0.{n}:2817 10.1.0.1:80 0.000 0.001 0.000 {status} "
    '{status} 34 366 "{method} https://shop.example.com:443{path} HTTP/1.1" "{agent}" - - arn:aws'
)
ROUTES = {
    "/api/orders": lambda n: "/api/orders",
    "/api/orders/": lambda n: "/api/orders/",
    "/api/orders/<*>": lambda n: f"/api/orders/{n}",
    "/api/orders/<*>/items": lambda n: f"/api/orders/{n}/items",
    "/api/orders/export": lambda n: "/api/orders/export",
    "/api/v2/carts/<*>": lambda n: f"/api/v2/carts/{n * 7919:08x}-5717-4562",
    "/api/users/<*>/profile": lambda n: f"/api/users/{words(30)[n]}/profile",
    "/api/users/me/profile": lambda n: "/api/users/me/profile",
    "/static/<*>": lambda n: f"/static/app.{n + 4096:x}00.js",
    "/favicon.ico": lambda n: "/favicon.ico",
    "/": lambda n: "/",
}


def requests(form):
    lines, truth = [], Counter()
    for n in range(30):
        for route, path in ROUTES.items():
            for method, status in (("GET", 200), ("POST", 200), ("GET", 500)):
                agent = f"{words(3)[n % 3]} (like {words(5)[n % 5]})"
                lines.append(
                    form.format(n=n, method=method, path=path(n), status=status, agent=agent)
                )
                truth[f"{method} {route} {status}"] += 1
    return lines, truth


@pytest.mark.parametrize("form", [ACCESS, BALANCER])
def test_an_access_log_has_a_pattern_for_each_route_and_status(form):
    lines, truth = requests(form)
    found = listed(lines)
    assert (counted(found), len(found)) == (truth, len(truth))
    assert all(each["template"].endswith(each["key"]["status"]) for each in found)
    assert {each["origins"]["client"]["distinct"] for each in found} == {30}


@pytest.mark.parametrize(
    "form",
    [
        ACCESS,
        "{method} {path} {status}",
        "2024-03-13 10:00:00 INFO [web] {method} {path} {status} {n}ms",
        'INFO:     10.0.0.1:50{n} - "{method} {path} HTTP/1.1" {status} OK',
    ],
)
def test_so_do_lines_with_no_layout(form):
    lines, truth = requests(form)
    found = logs(lines).patterns()
    assert [each["count"] for each in found] == [30] * len(truth)
    assert len(set(found.predict(lines))) == len(truth)


def test_so_do_records_that_name_the_parts():
    record = {"msg": "request done", "method": "{method}", "path": "{path}", "status": "{status}"}
    lines, truth = requests("{" + json.dumps(record) + "}")
    assert counted(listed(lines)) == {f"request done {route}": n for route, n in truth.items()}
    lines, truth = requests("level=info method={method} path={path} status={status}")
    assert [each["count"] for each in listed(lines)] == [30] * len(truth)


def test_a_query_is_a_value():
    (found,) = logs(f"GET /find{query} 200" for query in ("?q=a", "", "?q=a", "?p=2")).patterns()
    assert (found["template"], top(found["slots"][0])) == (
        "GET /find?<*> 200",
        {"q=a": 2, "p=2": 1},
    )


def test_many_resources_stay_apart_and_many_names_do_not():
    lines = [f"GET /api/{name} 200" for name in words(40)]
    lines += [f"GET /repos/{a}/{b} 200" for a, b in zip(words(200, 1), words(200, 2), strict=True)]
    found = counted(logs(lines).patterns())
    assert (found["GET /repos/<*>/<*> 200"], len(found)) == (200, 41)


def test_a_scanner_hides_no_route():
    lines = [f"GET /{name} 404" for name in words(500)] + [
        "GET /cart 200",
        "GET /pay 200",
        "GET /pay 500",
    ]
    assert counted(logs(lines).patterns()) == {
        "GET /<*> 404": 500, "GET /cart 200": 1, "GET /pay 200": 1, "GET /pay 500": 1,
    }  # fmt: skip


def test_any_other_path_is_one_value():
    (found,) = logs(f"opened /var/{name}/a.txt" for name in ("log", "log", "lib")).patterns()
    assert top(found["slots"][0]) == {"/var/log/a.txt": 2, "/var/lib/a.txt": 1}
