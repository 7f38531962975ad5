import pytest

from voxgauge.text import Markup, TextRules, markup_of, match, wer

SAY_AS = 'It is <say-as interpret-as="{}">{}</say-as> now.'.format
DATE = 'On <say-as interpret-as="date" format="dmy">03/04/2025</say-as>.'


@pytest.mark.parametrize(
    ("lang", "text", "transcript"),
    [
        ("en", "[S1] Hello there. [S2] Funny [laughs] really.", "hello there funny really"),
        ("en", "Speaker 1: Hello.\nSpeaker 2: Hi.", "hello hi"),
        ("en", "Funny [laughs] really.", "Funny. Hahaha! Really."),
        ("en", "Funny (laughs softly) really.", "funny (laughing) really"),
        ("en", "Well <sigh> fine *clears throat* go.", "Well, ugh, fine. Ahem. Go."),
        ("en", "[excited] We won! [door slams] Who is it?", "we won who is it"),
        ("en", "Go (now [laughs] please) home.", "go now please home"),
        (
            "en",
            '<speak>Wait<break time="1s"/>un<emphasis>til</emphasis> 5</speak>',
            "wait until five",
        ),
        ("en", "<speak><s>Salt &amp; oil</s><s>Mix</s></speak>", "salt and oil mix"),
        ("en", 'See <sub alias="the Web">WWW</sub> today.', "see the web today"),
        ("en", '<audio src="a.wav"><desc>a cat</desc></audio> Hello.', "hello"),
        ("en", 'Hi <audio src="a.wav"><desc>a cat</desc>Purr.</audio> there.', "hi there"),
        ("en", 'Hi <audio src="a.wav">Purr.</audio> there.', "hi purr there"),
        ("en", "<speak><![CDATA[Tom & Jerry]]> ran.</speak>", "Tom and Jerry ran"),
        ("en", "Funny {laughs} really, {name}.", "funny really name"),
        ("en", SAY_AS("characters", "250"), "it is two five oh now"),
        ("en", SAY_AS("digits", "250"), "it is 250 now"),
        ("en", SAY_AS("spell-out", "cat"), "it is C-A-T now"),
        ("en", SAY_AS("ordinal", "3"), "it is 3rd now"),
        ("en", DATE, "on the third of April 2025"),
        ("en", DATE.replace("dmy", "dm").replace("/2025", ""), "on the third of April"),
        ("en", DATE.replace("dmy", "ymd").replace("03/04/2025", "20250403"), "on April 3rd 2025"),
        ("en", SAY_AS("fraction", "3+1/2"), "it is three and a half now"),
        ("en", "Use <spell>cat</spell>.", "use c a t"),
        ("en", "(surprise) You came! (very wistful)(soft tone) At last.", "you came at last"),
        ("en", "(A young woman, gentle and sweet voice)Hello.", "hello"),
        ("en", "Oh (lip-smacking) yes (singing) wait (break) go.", "oh yes wait go"),
        ("en", "[excited] I won and [sarcastic] it was [drawn out] fun.", "I won and it was fun"),
        ("en", "WOMAN: [jumping in] Tea? MAN: [British accent] Yes.", "tea yes"),
        ("en", "[Kokoro](/kˈOkəɹO/) is [small](+2).", "kokoro is small"),
        ("zh", "用开心的语气说<|endofprompt|>真的吗[Surprise-oh]好[noise]吧", "真的吗哦好吧"),
        ("zh", "(高兴1)你来了！[低声说]快点。", "你来了快点"),
        ("ja", "(怒り)どうしてだ？(明るい声)散歩しよう。", "どうしてだ散歩しよう"),
        ("de", "(disappointed) Schade. (überrascht) Du?", "schade du"),
        ("en", "[laughs] He said [the mayor] left.", "he said the mayor left"),
        ("en", "We met at noon.", "<|en|> we met <sil> at <unk> noon [BLANK_AUDIO]"),
        ("en", "We like music.", "[Music] We like music. (upbeat music) [door opens]"),
        ("en", "He said [the mayor] was late.", "he said [the mayor] was late"),
        ("en", "The arts (music) matter.", "the arts (music) matter"),
        ("en", "Press <Enter> to go.", "press enter to go"),
        ("de", "Das ist (lacht) gut.", "das ist haha gut [Musik]"),
        ("es", "Qué bien [risas] sí.", "qué bien jajaja sí"),
        ("zh", "太好了（笑）我们走。", "太好了哈哈哈我们走"),
        ("ru", "Ну [смеётся] да.", "ну ха-ха да"),
    ],
)
def test_markup_is_not_speech(lang, text, transcript):
    assert wer(text, transcript, lang) == 0


@pytest.mark.parametrize(
    ("text", "transcript"),
    [
        ("Funny [laughs] really.", "funny laughs really"),
        ("Funny {laughs} really.", "funny laughs really"),
        ("<speak><![CDATA[Tom]]> ran.</speak>", "ran"),
        ("[S1] Hello.", "S1 hello"),
        ("Speaker 1: Hello there.", "Speaker 1: hello there"),
        ('Wait <break time="1s"/> now.', "wait break time one second now"),
        ("Funny really.", "funny haha really"),
        ("Funny [coughs] really.", "funny haha really"),
        ("Funny [laughs] really.", "funny" + " ha" * 30 + " really"),
        ('See <sub alias="the Web">WWW</sub>.', "see www"),
        (SAY_AS("digits", "250"), "it is two hundred fifty now"),
        (SAY_AS("ordinal", "3"), "it is three now"),
        (SAY_AS("cardinal", "1987"), "it is nineteen eighty seven now"),
        (DATE, "on March fourth 2025"),
        (DATE.replace("dmy", "dm").replace("/2025", ""), "on March fourth"),
        (SAY_AS("expletive", "darn"), "it is darn now"),
        ("(surprise) You came!", "surprise you came"),
        ("Be kind.<|endofprompt|>Good day.", "be kind good day"),
        ("We met at noon.", "we met at <unk>"),
        ("We met.", "we met (and then we left)"),
    ],
)
def test_markup_said_aloud_or_disobeyed_is_an_error(text, transcript):
    assert wer(text, transcript, "en") > 0


@pytest.mark.parametrize(
    "text",
    [
        "He said [the mayor] was late.",
        "[The mayor] was late.",
        "[all in brackets]",
        "She was [angry] about it.",
        "Go (quickly) home (she laughs at us).",
        "If a<b and c>d, or x < 5 and y > 3, then 3*4*5.",
        "Use List<String> or write to <jo@example.com> [1].",
        "Symptoms (coughing and sneezing) pass.",
        "The speaker 2 rows back left.",
        "Her reaction (surprise) was clear. Result: (negative)",
        "(a) Open it. (see below) Then go. (pictured) Anna won.",
        "Dr. (retired) Smith sang. (What a voice!) We clapped.",
        "(Surprise!) It was me. [Fear] is the enemy.",
    ],
)
def test_brackets_that_hold_words_stay_words(text):
    assert markup_of(text, "en") == []


def test_markup_has_a_place_a_kind_and_a_length():
    text = '[S1] Ａ <break time="250ms"/> b <break strength="strong"/> <#1.5#> [pause 2s]'
    text += " <b>c</b> (sighs)"
    found = markup_of(text, "English")
    assert found[0] == Markup(0, 4, "[S1]", "speaker", 0)
    assert all(text[one.start : one.end] == one.written for one in found)
    assert [one.kind for one in found[1:]] == ["break"] * 4 + ["tag", "tag", "sound"]
    assert [one.seconds for one in found[1:5]] == [0.25, 1, 1.5, 2]


def test_markup_is_not_counted_among_the_words():
    assert match("[S1] Go [laughs] home.", "", "en").words.length == 2
    assert wer("[S1] Go [laughs] home.", "go", "en", text_normalized="[S1] go [laughs] home") == 0.5


def test_a_word_has_one_position_whether_or_not_the_laugh_was_transcribed():
    found = [
        match("Go [laughs] home.", transcript, "en") for transcript in ("go home", "go haha home")
    ]
    assert found[0].alignment[-1] == found[1].alignment[-1]


def test_only_our_own_rules_know_markup():
    assert match("[S1] Go home.", "go home [Music]", "en", TextRules(accept="text")).wer == 0
    published = TextRules(normalise="zerobench", accept="text")
    assert match("Go [laughs] home.", "go laughs home", "en", published).wer == 0
