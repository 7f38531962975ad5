"""Marks that front ends and chatbots put in a text: each with a right and some wrong readings."""

import random

import pytest
from babel import Locale

from voxgauge.errors import InputError
from voxgauge.manifests.turns import turns_of
from voxgauge.text import TextRules, markup_of, match, wer
from voxgauge.text.markup import parse_text
from voxgauge.text.markup.brackets import Bracket
from voxgauge.text.markup.tables import bracket_table, form_table

# Each row has a language, a text, its right reading, and wrong readings.
WORDS_OR_SOUNDS = [
    ("en", "Please do not *laugh* at me.", "please do not laugh at me", "please do not at me"),
    ("en", "Don't *whisper*, speak up.", "don't whisper speak up", "don't speak up"),
    ("en", "She always *sighs* like that.", "she always sighs like that", "she always like that"),
    ("en", "The baby *cries* all night.", "the baby cries all night", "the baby all night"),
    ("en", "I was *singing* then.", "I was singing then", "I was then"),
    ("en", "We must *pause* here.", "we must pause here", "we must here"),
    ("en", "A *sigh* of relief, *very* loud.", "a sigh of relief very loud", "a of relief loud"),
    ("en", "I *sighs* don't know.", "I don't know", "I sighs don't know"),
    ("en", "I *cough* missed it.", "I missed it", "I cough missed it"),
    ("en", "Well *sigh* I guess so.", "well I guess so", "well sigh I guess so"),
    ("en", "*laughs* That was good.", "that was good", "laughs that was good"),
    ("en", "Press [Pause] to stop.", "press pause to stop", "press to stop"),
    ("en", "Tap [Play] or [Pause].", "tap play or pause", "tap play or"),
    ("en", "Use the [pause] button.", "use the pause button", "use the button"),
    ("en", "Hit <Pause> now. [sighs]", "hit pause now", "hit now"),
    ("en", "Wait. [Pause] Now go.", "wait now go", "wait pause now go"),
    ("en", "Hold on [pause] I see it.", "hold on I see it", "hold on pause I see it"),
    ("en", "He hit [laughs] the wall.", "he hit the wall", "he hit laughs the wall"),
    ("de", "Drücken Sie [Pause].", "drücken sie pause", "drücken sie"),
    ("de", "Bitte nicht *lachen*!", "bitte nicht lachen", "bitte nicht"),
    ("zh", "请点击【音乐】按钮。", "请点击音乐按钮", "请点击按钮"),
]
MARKDOWN = [
    ("en", "Buy:\n* milk\n* eggs", "buy milk eggs", "buy asterisk milk asterisk eggs"),
    ("en", "Buy:\r\n+ milk\r\n  + eggs", "buy milk eggs", "buy plus milk eggs"),
    ("en", "Buy: * milk * eggs", "buy milk eggs", "buy milk star eggs"),
    ("en", "+ 2 eggs\n+ 3 pears", "two eggs three pears", "plus two eggs three pears"),
    ("en", "+ 44 20 7946 0958", "plus 44 20 7946 0958", "44 20 7946 0958"),
    ("en", "1. Mix.\n2. Bake.", "one mix two bake", "one mix three bake"),
    ("de", "3. Mai ist *heute*.", "dritter Mai ist heute", "Mai ist heute"),
    ("en", "It is _warm_ now.", "it is warm now", "it is underscore warm underscore now"),
    ("en", "It is __*hot*__.", "it is hot", "it is underscore hot", "it is star hot"),
    ("en", "Set my_long_name.", "set my underscore long underscore name", "set my name"),
    ("en", "Is 3*4*5 *big*?", "is three times four times five big", "is three four five big"),
    (
        "en",
        "## 2 tips\n> Rest.\n\n***",
        "two tips rest",
        "hash two tips rest",
        "two tips rest star",
    ),
    ("en", "> Rest now.", "rest now", "greater than rest now"),
    ("en", "It is ~~old~~ new.", "it is old new", "it is about old new"),
    ("en", "Run `make`:\n```sh\nmake all\n```", "run make make all", "run make sh make all"),
    ("en", "I don`t and can`t.", "I don't and can't", "I do and can"),
    ("en", 'See [the **map**](maps/a.html "Map").', "see the map", "see the map maps a html"),
    ("en", "![A cat](cat.png) sat.", "a cat sat", "a cat cat dot png sat"),
    ("en", "Ask [the mayor](Smith).", "ask the mayor Smith", "ask the mayor"),
    ("en", "~~~ Part one ~~~\n[1]: Smith", "part one one Smith", "one Smith", "part one"),
    ("vi", "**Chú ý:**Đi chậm.", "chú ý đi chậm", "sao sao chú ý đi chậm"),
    ("zh", "**注意：**请慢走。\n+ 好", "注意请慢走好", "注意请慢走加好"),
]
XML = [
    ("en", "Go <!-- if a > b --> home.", "go home", "go b home", "go if a b home"),
    ("en", "<speak>Go<!--\n<break/> [S1]\n--> on</speak>", "go on", "go break on"),
    ("en", 'Say <sub alias="a > b">it</sub>.', "say a greater than b", "say it"),
    ("en", "If a<b, wait <break time=“1s”/> now.", "if a less than b wait now", "if a b wait now"),
    ("en", "<style>p {top: 0}</style><p>Hi</p>", "hi", "p top zero hi"),
    (
        "ja",
        "<ruby>天気<rt>てんき</rt></ruby>がいいです",
        "天気がいいです",
        "天気てんきがいいです",
        "がいいです",
    ),
    ("ja", "<ruby>本気<rp>(</rp><rt>マジ</rt><rp>)</rp></ruby>だ", "マジだ", "本気マジだ"),
    ("ja", "<ruby>漢<rt>かん<rb>字<rt>じ</ruby>です", "漢字です", "漢かん字じです"),
    ("ja", "今日の｜天気《てんき》は晴《は》れ", "今日の天気は晴れ", "今日の天気てんきは晴れ"),
    ("zh", "<ruby>汉<rt>hàn</rt>字<rt>zì</rt></ruby>难", "汉字难", "汉汉字字难"),
]
STRESS = [
    ("ru", "Мы уже д+ома", "мы уже дома", "мы уже д плюс ома", "мы уже плюс дома"),
    ("ru", "+Это з+ам+ок.", "это замок", "плюс это замок"),
    ("ru", "Кофе+молоко и 2+2.", "кофе плюс молоко и два плюс два", "кофе молоко и два два"),
    ("uk", "Ми вд+ома", "ми вдома", "ми вд плюс ома"),
    ("bg", "Това е въ́лна", "това е вълна", "това е вилна"),
]
TAGS = [
    ("en", "[EN]Close the door.[EN]", "close the door", "en close the door", "close the door e n"),
    ("zh", "[ZH]你好[ZH][EN]hello[EN]", "你好hello", "ZH你好hello"),
    ("it", "[IT] Ciao a tutti. [IT]", "ciao a tutti", "it ciao a tutti"),
    ("en", "Say [fr]merci[/fr] or [en-GB] ta.", "say merci or ta", "say fr merci or ta"),
    ("en", "He said [it] was in [IT].", "he said it was in IT", "he said was in"),
    ("en", "Select [EN] to switch.", "select EN to switch", "select to switch"),
    ("ru", "Стоп. sil<[300]> Иди <[small]> сюда.", "стоп иди сюда", "стоп триста иди сюда"),
    ("en", "Wait <750> now [[slnc 500]] go.", "wait now go", "wait 750 now go"),
    ("en", "**Speaker 1:** Hi Speaker 2: Bye", "hi bye", "hi speaker two bye"),
]
SCRIPTS = [
    ("sr", "Људи воле Ђорђа и џем.", "Ljudi vole Đorđa i džem.", "Ludi vole Đorđa i džem."),
    ("sr", "Imam 20 kuća.", "имам двадесет кућа", "имам двадесет куча"),
    ("bs", "Добар дан.", "dobar dan", "dobar san"),
    ("uz", "Ўзбек тили, ер ва тоғ.", "O‘zbek tili, yer va togʻ.", "Ozbek tili yer va tog‘"),
    ("az", "Азәрбајҹан дили", "Azərbaycan dili", "Azərbaycan dibi"),
    ("kk", "Қазақ тілі", "Qazaq tılı", "Kazak tılı"),
]


@pytest.mark.parametrize(
    "row", [*WORDS_OR_SOUNDS, *MARKDOWN, *XML, *STRESS, *TAGS, *SCRIPTS], ids=lambda row: row[1]
)
def test_the_right_reading_is_accepted_and_the_wrong_ones_are_errors(row):
    lang, text, right, *wrong_readings = row
    assert wer(text, right, lang) == 0
    assert [wrong for wrong in wrong_readings if wer(text, wrong, lang) == 0] == []


@pytest.mark.parametrize("row", form_table()["forms"], ids=lambda row: row["example"])
def test_each_form_finds_its_example(row):
    lang = row.get("languages", ["en"])[0]
    (*_, directive) = parse_text(row["example"], lang).directives
    assert directive.end == len(row["example"]) or row["example"][directive.start] == "*"


def test_the_bracket_rules_name_only_facts_that_exist():
    bracket = Bracket("He left [the room] early.", 8, 18, "en")
    rules = bracket_table()["rules"]
    facts = {fact for rule in rules for fact in (*rule.get("when", ()), *rule.get("unless", ()))}
    true_facts = {fact for fact in facts - {"among_directions"} if bracket.holds(fact)}
    assert {"short", "lower_case", "inside_sentence"} <= true_facts
    assert set(bracket_table()["facts"]) <= facts


def test_each_break_has_its_place_and_seconds():
    text = r"A <break time='3s'/> b sil<[300]> c [[slnc 500]] d \pau=250\ e \{pause:1.5s\} <750>"
    breaks = markup_of(text, "en")
    assert {one.kind for one in breaks} == {"break"}
    assert [one.seconds for one in breaks] == [3, 0.3, 0.5, 0.25, 1.5, 0.75]
    assert [text[one.start : one.end] for one in breaks][1:3] == ["sil<[300]>", "[[slnc 500]]"]


def test_markdown_marks_have_their_places():
    text = "# A\n\n> * **b** [c](http://c.org). c"
    places = [(one.start, one.written) for one in markup_of(text, "en")]
    assert places == [
        (0, "#"), (5, ">"), (7, "*"), (9, "**"), (12, "**"), (15, "["), (17, "](http://c.org)"),
    ]  # fmt: skip


def test_any_mixture_of_marks_has_ordered_markup_and_a_score():
    pieces = [row["example"] for row in form_table()["forms"]]
    pieces += "<ruby> </ruby> <rt> </rt> </phoneme> </sub> <desc> </desc> </audio> <!-- -->".split()  # noqa: SIM905
    pieces += ['<phoneme ph="ɹɛd">', '<phoneme alphabet="py" ph="?">', '<sub alias="">', "<audio>"]
    pieces += [*"*_`~#>+-=[]()\\\n\n\r\t\0\u3000好5", "```", "**", "](a.org)", "word", " ", " "] * 3
    for seed in range(600):
        rng = random.Random(seed)
        text = "".join(rng.choices(pieces, k=rng.randint(1, 12)))
        lang = rng.choice(["en", "zh", "ja", "ru", "sr"])
        edges = [edge for one in markup_of(text, lang) for edge in (one.start, one.end)]
        assert edges == sorted(edges), text
        silent = match(text, "", lang).words
        assert silent.deletions == silent.length == match(text, "red 好", lang).words.length, text
        assert match(text, text, lang, TextRules(accept="text")).wer >= 0


def test_a_published_protocol_reads_marks_and_scripts_as_written():
    published = TextRules(normalise="zerobench", accept="text")
    assert match("[EN] Go home.", "en go home", "en", published).wer == 0
    assert match("добар дан", "dobar dan", "sr", published).wer == 1


@pytest.mark.parametrize("lang", ["sr", "bs", "uz", "az"])
def test_both_scripts_of_cldr_agree_on_the_weekdays(lang):
    cyrillic, latin = (Locale(lang, script=script).days for script in ("Cyrl", "Latn"))
    for day in range(7):
        assert wer(cyrillic["format"]["wide"][day], latin["format"]["wide"][day], lang) == 0
        assert wer(cyrillic["format"]["wide"][day], latin["format"]["wide"][(day + 1) % 7], lang)


@pytest.mark.parametrize(
    "text",
    [
        "[S1] Tea? [S2] Yes. [S2] Please.",
        "Speaker 1: Tea?\nSpeaker 2: Yes. Please.",
        "  speaker 1 : Tea? SPEAKER_02: Yes. Please.",
        "**Speaker 1:** Tea?\r\n**Speaker 2**: Yes. Please.",
        "Speaker A: Tea? Speaker B: Yes. Please.",
        "<speak>[Speaker 1] Tea? <|speaker:2|>Yes. Please.",
        "S1: Tea?\nS2: Yes. Please.",
        "说话人1：Tea? 说话人2：Yes. Please.",
    ],
)
def test_any_kind_of_speaker_label_cuts_a_dialogue(text):
    assert turns_of(text, ["S1", "S2"]) == (("S1", "Tea?"), ("S2", "Yes. Please."))
    assert wer(text, "tea yes please", "en") == 0


def test_a_speaker_without_a_prompt_is_named():
    with pytest.raises(InputError, match="'Speaker 3:', and the row has no ref_audio_S3"):
        turns_of("Speaker 1: Tea? Speaker 3: Yes.", ["S1", "S2"])


def test_markup_may_stand_before_the_first_speaker_but_words_may_not():
    turns = turns_of("<b>Speaker 1: Tea?</b> Speaker 2: Yes.", ["S1", "S2"])
    assert [turn.speaker for turn in turns] == ["S1", "S2"]
    with pytest.raises(InputError, match="must start with a tag"):
        turns_of("<b>Hello.</b> Speaker 2: Yes.", ["S1", "S2"])
