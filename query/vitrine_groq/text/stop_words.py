"""The words that a ranked search ignores: articles, pronouns, question words, auxiliaries and the like.

A language with no list loses little, since BM25 gives the commonest words almost no weight.
"""

STOP_WORDS = {
    "english": """
        a an the this that these those some any each all both few more most other such no own same
        i me my myself we us our ours ourselves you your yours yourself yourselves he him his himself she her hers
        herself it its itself they them their theirs themselves
        what which who whom when where why how
        am is are was were be been being have has had having do does did doing can could will would should
        about above after against at before below between by down during for from in into of off on out over through
        to under until up with
        and as because but if nor or so than then while again further here there just not now once only too very
        i'm i've i'd i'll we're we've you're you've you'd you'll he's she's it's they're that's there's what's
        isn't aren't wasn't weren't hasn't haven't hadn't doesn't don't didn't can't couldn't won't wouldn't
        shouldn't
    """,
    "danish": """
        en et den det de denne dette disse alle nogle noget anden andet jeg mig min mit mine du dig din dit dine han
        ham hans hun hende hendes vi os vores jer jeres dem deres sig sin sit sine man
        hvad hvem hvilken hvilke hvor hvornår hvordan hvorfor er var være været har havde have haft bliver blev
        blive kan kunne skal skulle vil ville
        af ad efter for fra hos i ind med mod ned om op over på til ud under ved og eller men at som hvis når da end
        der her ikke også så jo nu meget
    """,
    "dutch": """
        de het een deze die dit dat alle alles elk geen iets niets ik me mij mijn je jij jou jouw u uw hij hem zijn
        zij ze haar wij we ons onze jullie hun hen zich men
        wat wie welk welke waar wanneer hoe waarom ben bent is was waren geweest heb hebt heeft hebben had hadden
        word wordt worden werd kan kunnen kon moet moeten zal zullen zou wil
        aan bij door in met na naar om onder op over te tegen tot uit van voor zonder en of maar want als dan omdat
        dus er hier daar niet nog nu ook al toch toen wel zo veel meer
    """,
    "french": """
        le la les un une des du de au aux ce cet cette ces je me moi tu te toi il elle on nous vous ils elles lui
        eux se y en mon ma mes ton ta tes son sa ses notre nos votre vos leur leurs
        qui que quoi dont où quel quelle quels quelles quand comment pourquoi suis es est sommes êtes sont étais
        était étaient être sera seront serait soit ai as a avons avez ont avais avait avaient avoir eu aura aurait
        à avec chez dans entre par pour sans sous sur vers et ou mais donc ni si comme ne pas même aussi très c'est
        qu'il qu'elle qu'est n'est d'un d'une j'ai s'il
    """,
    "german": """
        der die das den dem des ein eine einer eines einem einen kein keine keiner keinem keinen dieser diese dieses
        diesem diesen jeder jede jedes jedem jeden alle allem allen aller alles etwas nichts
        ich mich mir du dich dir er ihn ihm sie es wir uns ihr euch ihnen sich man mein meine meinem meinen meiner
        dein deine deinem deinen deiner sein seine seinem seinen seiner seines ihre ihrem ihren ihrer ihres unser
        unsere euer eure
        was wer wen wem welcher welche welches welchem welchen wo wann wie warum bin bist ist sind seid war waren
        gewesen habe hast hat haben hatte hatten werde wird werden wurde wurden würde kann können könnte muss müssen
        soll sollte will wollen
        an am auf aus bei beim bis durch für gegen hinter in im ins mit nach ohne über um unter von vom vor zu zum
        zur zwischen und oder aber denn doch dass weil wenn als ob also sondern auch da dann dort hier nicht noch
        nur schon sehr so
    """,
    "italian": """
        il lo la i gli le un uno una questo questa questi queste quello quella quelli quelle tutto tutti io mi tu ti
        lui lei noi ci voi vi loro si ne mio mia miei mie tuo tua tuoi tue suo sua suoi sue nostro nostra nostri
        nostre vostro vostra
        che chi cui quale quali quanto quanti dove quando come perché sono sei è siamo siete era erano essere sarà
        sia ho hai ha abbiamo avete hanno aveva avevano avere
        a ad al allo alla ai agli alle con col da dal dallo dalla dai dagli dalle di del dello della dei degli delle
        in nel nello nella nei negli nelle su sul sullo sulla sui sugli sulle per tra fra e ed o ma se anche non più
    """,
    "norwegian": """
        en ei et den det de denne dette disse alle noe noen ingen jeg meg min mitt mine du deg din ditt dine han ham
        hans hun henne hennes vi oss vår dere deres dem seg sin sitt sine man
        hva hvem hvilken hvilke hvor når hvordan hvorfor er var være vært har hadde ha hatt blir ble bli blitt kan
        kunne skal skulle vil ville
        av etter for fra før hos i inn med mellom mot ned om opp over på til ut uten under ved og eller men at å som
        hvis fordi da enn der her ikke også så nå bare eg ikkje ein eit
    """,
    "portuguese": """
        o a os as um uma uns umas este esta estes estas esse essa esses essas aquele aquela isto isso aquilo eu me
        tu te ele ela nós nos eles elas você vocês se lhe lhes meu minha meus minhas teu tua seu sua seus suas nosso
        nossa nossos nossas dele dela deles delas
        que quem qual quais onde quando como porque sou é somos são era eram foi foram ser será seja estou está
        estamos estão estava estar tenho tem temos têm tinha ter há
        ao aos à às até com de do da dos das em no na nas num numa entre para por pelo pela pelos pelas sem sobre e
        ou mas nem também não já só mais muito
    """,
    "russian": """
        я меня мне ты тебя тебе он его ему она ее её ей оно мы нас нам вы вас вам они их им него нее ней них ним
        себя себе мой моя свой этот эта это эти этого этой этом тот та то те того том весь все всё всех такой
        кто что чего чем какой какая какие который где куда когда как почему зачем быть был была было были будет
        есть может можно надо
        без в во для до за из к между на над о об от перед по под после при про с со у через и а но или если чтобы
        потому ли бы же не ни нет да вот даже еще ещё уже только тоже так там тут здесь
    """,
    "spanish": """
        el la lo los las un una unos unas este esta esto estos estas ese esa eso esos esas todo todos otro otra
        otros otras algo nada yo me mí tú te ti él ella nosotros nos vosotros os ellos ellas usted se le les mi mis
        tu tus su sus nuestro nuestra nuestros nuestras
        que qué quien quién cual cuál cuáles donde dónde cuando cuándo como cómo porque soy eres es somos son era
        eran fue fueron ser será sea estoy está estamos están estaba estar he has ha hemos han había hay haber tengo
        tiene tienen
        a al ante con contra de del desde durante en entre hasta para por sin sobre y e o ni pero si sí no también
        ya más muy mucho
    """,
    "swedish": """
        en ett den det de denna detta dessa alla allt någon något några ingen jag mig min mitt mina du dig din ditt
        dina han honom hans hon henne hennes vi oss vår vårt våra ni er dem deras dess sig sin sitt sina man
        vad vem vilken vilket vilka var när hur varför är vara varit har hade ha haft blir blev bli blivit kan kunde
        ska skulle vill
        av efter för från hos i inom med mellan mot om på till under upp ut utan vid åt över och eller men att som
        då än där här inte också så ju nu mycket
    """,
    "turkish": """
        bir bu şu o bunu bunun buna bunlar şunu onu onun ona onlar onların ben beni benim bana sen seni senin sana
        biz bizi bizim bize siz sizi sizin size kendi her hep hepsi hiç tüm bazı birkaç şey
        ne neden niçin niye nasıl nerede nereye kim hangi kaç mı mi mu mü olan olarak oldu olduğu olur olmak
        için ile gibi kadar göre üzere ve veya ya yahut ama ancak fakat çünkü eğer ise ki de da hem yani diye daha
        en çok az değil bile
    """,
}
