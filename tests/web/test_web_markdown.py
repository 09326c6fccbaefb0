"""What becomes of a model's Markdown."""

from playwright.sync_api import expect

from mock_site import PICTURE
from server_process import data_url


def answered(visit, server):
    tab = visit(server.url)
    tab.ask("Hi")
    return tab


def test_html_stays_text(visit, saying, site):
    lines = [
        "<script>window.ran = true</script>",
        f'Inline <img src="{site.url}/a" onerror="window.ran = true"> and <code><b>bold</b></code>',
        "<style>.composer { display: none }</style>",
        '<form><input id="message"><button class="primary">Send</button></form>',
        f'<iframe src="{site.url}/b"></iframe><svg onload="window.ran = true"></svg>',
        '<span data-formula="inline">x</span><!-- remark -->',
    ]
    tab = answered(visit, saying(*(f"{line}\n\n" for line in lines)))
    expect(tab.text.locator("p")).to_have_text(lines)
    expect(tab.text.locator(":not(p, a)")).to_have_count(0)
    assert tab.page.evaluate("window.ran") is None
    assert site.visits == []


def test_links_are_confined_and_no_image_is_fetched(visit, saying, site):
    pieces = [
        f"[web]({site.url}/page) [mail](mailto:a@b.example) ![remote]({site.url}/c.png) ",
        "[script](javascript:alert(1)) [hidden](java&#115;cript:alert(1)) [data](data:text/html,x) ",
        f"[own](#documents) [bare]({site.url.removeprefix('http:')}) ![local](health) ",
        f"![drawn](data:image/svg+xml;base64,AAAA) ![embedded]({data_url(PICTURE)})\n\n",
        f"$\\href{{{site.url}}}{{a}}$ $\\includegraphics{{{site.url}/d.png}}$ $\\htmlClass{{top}}{{b}}$\n\n",
        "- [x] done",
    ]
    tab = answered(visit, saying(*pieces))
    links = tab.text.locator("a").evaluate_all("all => all.map(link => [link.text, link.href, link.rel])")
    assert links == [
        ["web", f"{site.url}/page", "noopener noreferrer"],
        ["mail", "mailto:a@b.example", "noopener noreferrer"],
        ["remote", f"{site.url}/c.png", "noopener noreferrer"],
    ]
    expect(tab.text).to_contain_text("script hidden data own bare local drawn")
    expect(tab.text.locator("img")).to_have_js_property("naturalWidth", 24)
    expect(tab.text.locator("input, .top")).to_have_count(0)
    expect(tab.text.locator("li")).to_have_text("☑ done")
    assert site.visits == []


def test_a_formula_cannot_cover_the_page(visit, saying):
    tab = answered(visit, saying(r"$\smash{\rule[-12em]{20em}{20em}}$"))
    expect(tab.text.locator(".rule")).to_have_count(1)
    button = tab.button("Retry").bounding_box()
    centre = [button["x"] + button["width"] / 2, button["y"] + button["height"] / 2]
    assert (
        tab.page.evaluate("at => document.elementFromPoint(...at).closest('button')?.title", centre)
        == "Retry"
    )


def test_formulas(visit, saying):
    pieces = [
        "It costs $5 and $6, or $7-$8.\n\n",
        "So $a_1 *",
        r" b_1 * c$ and \(x<y\), with $\vec{v} \pmb{w} \fcolorbox{red}{blue}{z}$." + "\n\n",
        "Thus\n$$\na\n+ b\n=\nc\n$$\n\n",
        r"\[\frac{1}{2}\]" + "\n\n",
        r"`$code$` and \$escaped\$ and $\nonsense{$" + "\n\n",
        "```\n$$\nfenced\n$$\n```",
    ]
    tab = answered(visit, saying(*pieces))
    inline = ["a_1 * b_1 * c", "x<y", r"\vec{v} \pmb{w} \fcolorbox{red}{blue}{z}"]
    expect(tab.text.locator("[data-formula=inline] annotation")).to_have_text(inline)
    expect(tab.text.locator(".katex-display annotation")).to_have_text(["a + b = c", r"\frac{1}{2}"])
    expect(tab.text.locator("p").first).to_have_text("It costs $5 and $6, or $7-$8.")
    expect(tab.text.locator("code")).to_have_text(["$code$", r"\nonsense{", "$$ fenced $$"])
    expect(tab.text).to_contain_text("and $escaped$ and")
    assert tab.text.locator(".accent svg").bounding_box()["width"] > 0
