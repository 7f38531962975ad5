import random
import subprocess
import sys

import pytest

from voxgauge.alignment import Step
from voxgauge.text import TextRules, match, wer

# For each language, "text = transcript" is accepted and "text ≠ transcript" counts as an error.
PAIRS = {
    "en": """their boat = there boat; you're right = your write; an hour = an our;
        we won = we 1; allowed = a loud; too = to; red ≠ read; lose ≠ loose;
        close ≠ clothe; live ≠ lives; then ≠ than; insight ≠ incite;
        I will read it ≠ I will red it; the desert is dry ≠ the dessert is dry;
        winter ≠ winner; fifty ≠ fifteen; I do not know = I don't know; it's not = it isn't;
        we can't = we cannot; she'd = she would; he will not = he won't;
        John is here = John's here; John's here = John is here; John's book ≠ John is book;
        it is ≠ it has; can ≠ can't; the cat is ≠ the cats; we'll ≠ well;
        Geoffrey Clarke = Jeffrey Clark; in Sintra = in Cintra; Erdoğan spoke = Erdogan spoke;
        in Vichy ≠ in Vicky; Lord Byron ≠ Lord Brian;
        in Sintra ≠ in Seentra; 20, 5 ≠ 25; Dr. Lee ≠ drive Lee;
        Please stop ≠ please s t o p; Spell S-T-O-P ≠ Spell stop; Henry VIII ≠ Henry v i i i;
        Mr. Lee ≠ m r lee; the FBI = the f b i; the url = the U R L; the F B I = the fbi;
        a tv = a t v; we go ≠ we g o; the us army = the u s army; We stop ≠ We S.T.O.P.;
        the fbi = the F.B.I.; 15 kg ≠ fifteen k G; 15 kg = fifteen kg;
        June 14th ≠ June, fourteen, T H; now here ≠ nowhere; notable ≠ not able;
        makeover = make over; rain forest = rainforest; today = to day;
        phantasies = fantasies; look'd = looked; Glenarvan left = Glenarvon left;
        stolidly ≠ stoddily; with Daniel ≠ with Danielle""",
    "yue": "佢哋嚟咗 = 佢地黎左; 買書 ≠ 賣書; 銀行 = 銀航; 行路 ≠ 航路; 用App ≠ 用Web",
    "de": """ihr seid = ihr seit; dass = das; mehr = Meer; fiel = viel;
        in Bischkek = in Bishkek; Stadt = statt; Stadt ≠ Staat; den ≠ denn; ihn ≠ in;
        Ofen ≠ offen; Mutter ≠ Mütter; machst ≠ magst; Das ist gut ≠ das ist g u t;
        in Sydney = in Sidney; am Himalaya = am Himalaja; Armen ≠ Armeen; verhängt ≠ verengt;
        ein Komma ≠ ein Koma; die Party ≠ die Partie; der Typ ≠ der Tipp""",
    "es": """tuvo = tubo; a ver = haber; aun así = aún así; hola = ola; casa = caza;
        vaya = valla; de Yakarta = de Jakarta; papá ≠ papa; Esta ≠ Está; pero ≠ perro;
        año ≠ ano; hablo ≠ habló;
        con Peña ≠ con Pena""",
    "es-ES": "casa ≠ caza; tuvo = tubo",
    "fr": """ses amis chantent = ses ami chante; leur vie = leurs vies; parlé = parler;
        c'est = ses; mer = maire; vingt = vin; il a = il à; chez Cristina = chez Christina;
        leur ami ≠ leurs amis; il arrive ≠ ils arrivent; petit ≠ petite; content ≠ conte;
        le ≠ les; de ≠ deux; fils ≠ fil; poisson ≠ poison; parlé ≠ parlait; un ≠ une; six ≠ si;
        chez Martin ≠ chez Martine; avec Louis ≠ avec Louise;
        tous les jours = tout les jours; ils sont tous ≠ ils sont tout;
        cent = sang; cent ≠ quand; ceux-ci = ceci; plus tôt = plutôt; créé ≠ crée; dessus ≠ déçu""",
    "pt": """sessão = seção; houve = ouve; há = a; chacras = chakras; mal = mau; têm = tem;
        avô ≠ avó; é ≠ e; casa ≠ caça; caro ≠ carro; mas ≠ mais; país ≠ pais;
        mantém = mantêm; no Vietnã = no Vietnam; pizza ≠ pisa; transa ≠ trança""",
    "pt-PT": "mal ≠ mau",
    "vi": """dành = giành; trung thực = chung thực; dùng Gemini = dùng giê mi ni; sảnh ≠ sành;
        lên ≠ nên; đi ≠ di; tay ≠ tai; Hà Nam ≠ Hà Nậm; ăn cơm ≠ ăn c ơ m;
        ở Sydney = ở Sidney; khí cacbon = khí carbon; a-xít = axit; Kate ≠ chát""",
    "zh": """她再也不来 = 他在也不来; 慢慢地走 = 慢慢的走; 年中 = 年终; 银行 = 银航;
        银行 ≠ 银形; 买书 ≠ 卖书; 十 ≠ 四; 很长 ≠ 很涨; 1个 ≠ 亿个;
        远海 = 原海; 远山 ≠ 原山; 打开App = 打开 a p p;
        菲律宾 = 飞律宾; 希特勒 = 希特乐; 中心 = 忠心; 中毒 ≠ 忠毒; 重回 ≠ 众回""",
    "ja": """全て分かった = すべてわかった; ネコが好き = 猫が好き; 結核患者 = 血核患者;
        多くの = オークの; コンピュータを = コンピューターを; 様々な人々 = 様様な人人;
        私は = わたしわ; Googleで = グーグルで; ビル ≠ ビール; 時間 ≠ 期間; 来て ≠ 切って;
        おばさん ≠ おばあさん; 人気がある ≠ ひとけがある; Googleで ≠ グルメで;
        滴下する = 摘下する; 穴があいた = 穴が開いた; 工場 ≠ 行状; 害する ≠ 買いする;
        風、ひょう、雨 ≠ 風、氷、雨; ダイアドス = ダイヤドス; 改悪 ≠ 解約""",
    "ko": """제방을 = 재방을; 같이 = 가치; 콘서트의 = 콘서트에; 솅겐 비자 = Schengen 비자;
        불 ≠ 풀; 살 ≠ 쌀; 솅겐 비자 ≠ Sweden 비자; 읽다 = 익다; 읽어 ≠ 익어; 할게 = 할께""",
    "ru": """плод = плот; мэр Куомо = мэр Куома; в Google = в Гугл; стол ≠ стал; была ≠ было;
        мать ≠ мат; в Бишкек ≠ в Пешкек;
        это Том ≠ это Там; в Москве ≠ в Москвы; предел = придел; пресс ≠ приз""",
    "id": "jawab = jawap; Firaun = Fir'aun; beku ≠ pegu; bank = bang; cara ≠ kara",
    "he": "שָׁלוֹם = שלום",
    "it": "hanno = anno; nono ≠ nonno; e ≠ è",
    "nl": "hij wordt = hij word; lijden = leiden; man ≠ maan",
    "pl": "morze = może; kasa ≠ kasza",
}
CASES = [
    (lang, *(side.strip() for side in pair.replace("≠", "=").split("=")), "=" in pair)
    for lang, pairs in PAIRS.items()
    for pair in pairs.split(";")
]


@pytest.mark.parametrize(("lang", "text", "transcript", "is_accepted"), CASES)
def test_only_what_sounds_the_same_is_accepted(lang, text, transcript, is_accepted):
    assert (wer(text, transcript, lang) == 0) == is_accepted


@pytest.mark.parametrize("said", ["", "star", "star star star"])
def test_a_long_row_of_signs_may_be_silent_or_said(said):
    text = f"go {'* ' * 2000}home"
    assert wer(text, f"go {said} home", "en") == wer(f"go {said} home", text, "en") == 0


def test_a_homophone_among_errors_leaves_just_the_errors():
    found = match("We sold their old boat today.", "we told there boat to day now", "en")
    assert [step.operation for step in found.alignment if step.operation != "match"] == [
        "substitution",
        "deletion",
        "insertion",
    ]
    assert Step("match", "their", "there", 2) in found.alignment


def test_literal_and_published_rules_go_by_spelling():
    for rules in (TextRules(accept="text"), TextRules(normalise="zerobench", accept="text")):
        assert match("their boat", "there boat", "en", rules).wer == 0.5


def test_a_region_reaches_the_grammar():
    assert wer("On 03/04/2025.", "on the third of April 2025", "en-GB") == 0
    assert wer("On 03/04/2025.", "on the third of April 2025", "en") > 0


@pytest.mark.parametrize("lang", ["en", "fr", "zh", "ja", "ko", "vi"])
def test_every_word_of_both_sides_stays_in_the_alignment_in_order(lang):
    words = {
        "en": "their there two to knight night Clark Clarke bread",
        "fr": "mer mère vert verre amis ami leurs leur",
        "zh": "他 她 在 再 买 卖 的 地",
        "ja": "猫 ね こ 上 う え 多 く",
        "ko": "같이 가치 제방 재방 솅겐 Schengen",
        "vi": "dành giành trung chung Gemini giê mi ni",
    }[lang].split()
    rng = random.Random(0)
    for _ in range(40):
        text, transcript = (" ".join(rng.choices(words, k=rng.randint(1, 80))) for _ in range(2))
        found = match(text, transcript, lang)
        for side, written in enumerate((text, transcript), 1):
            aligned = "".join(step[side] for step in found.alignment)
            assert aligned.replace(" ", "") == written.lower().replace(" ", "")
        assert (
            found.words.errors
            <= match(text, transcript, lang, TextRules(accept="text")).words.errors
        )


def test_dictionaries_load_only_for_an_error_in_their_language():
    program = (
        "import sys, voxgauge; voxgauge.wer('their', 'there', 'en');"
        "voxgauge.wer('好', '好。', 'zh');"
        "assert not {'torch', 'voxgauge.text.sounds.mandarin', 'sudachipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
