"""The language, as templates. Those on one line are parted by two spaces or more.

A hole is a type between backticks, and `int with $x:T` also gives it a variable. `$x` is a new name. `var[T]` is a
variable that exists, and `own[T]` one that can be assigned. `T` and `U` stand for any type, `K` for a key, and `O`
for one with an order. An `iter` can be looped over, and a `gen` keeps its place. An `fn` takes an int.
"""

KEYS = ["int", "int", "str", "pair[int,str]", "Mood", "Key", "Level"]
ORDERED = ["int", "int", "float", "num", "str", "pair[int,num]", "list[int]", "Point", "Key", "Order", "Level"]
SIMPLE = [*["int", "float", "num"] * 3, "bool", "str", "mixed", "Mood", "Level", "Point", "Order", "Tree", "Account"]
COMPOUND = [*["list[T]"] * 4, *["dict[K,T]", "opt[T]"] * 2, "set[K]", "pair[T,U]", "tuple[T]", "deque[T]"]
RARE = ["Counter[K]", "complex", "vector"]
# Half of the programs are long on control and short on data, so they have only these types and none of these words.
PLAIN = ["int", "int", "num", "num", "float", "opt[int]", "opt[num]", "pair[int,num]", "mixed"]
NOT_PLAIN = r"dict|(set|tuple|list)\[|deque|Counter|str`|Order|Tree|Account|math|tools|statistics|vector|complex|copy"

# These have only holes of simpler types.
LEAVES = {
    "int": "a  b  a  b  a  b  0  1  2  3  -1  7  -5  `small`  `small`  c  `edge`",
    "edge": "c  c  EDGES[a]  9007199254740993  9223372036854775807  -9223372036854775808  4294967296  2**62",
    "small": "0  1  2  3  a % 4  b % 3  b % 5  a & 3",
    "index": "0  0  -1  -1  1  a % 2  b % 3 - 1  -2",
    "step": "1  -1  2  -2  b % 3 + 1  a % 2 * 3 - 2",
    "float": "0.5  -1.5  2.0  a / 4  b * 0.1  a / 2  float(b)  float(c)  REALS[a]  REALS[b]  -0.0  0.0  INF  1e16",
    "bool": "True  False  a > b  a < 3  b % 2 == 0  a == 1  b > 0  a & 1 == 1",
    "num": "`int`  `float`  `int` if `bool` else `float`  `float` if `bool` else `int`  `bool`",
    "str": "''  'a'  'ab'  'é€'  WORDS[a % 8]  WORDS[b % 8]  str(a)",
    "mixed": "`int`  `str`  None  `float`  (`int`, `str`)  `list[int]`  `Point`  `Mood`  `bool`  `Order`  ()",
    "Mood": "Mood.CALM  Mood.GLAD  Mood.CROSS if `bool` else Mood.CALM",
    "Level": "Level.LOW  Level.NONE  Level.HIGH if `bool` else Level.NONE",
    "Point": "Point(`int`)  Point(`int`, `float`)  Point(y=`float`, x=`int`)",
    "Key": "Key(`int`)  Key(`small`, `str`)",
    "Order": "Order(`int`)  Order(`int`, `list[int]`)  Order(sizes=[], price=`int`)",
    "Tree": "Tree(`int`)  Tree(`int`, Tree(`int`))  Tree(`int`, None, Tree(`int`, Tree(0)))",
    "Account": "Account(`int`)  Saver(`int`)",
    "opt[T]": "None  `T`  `T` if `bool` else None  None if `bool` else `T`",
    "list[T]": "[]  [`T`]  [`T`, `T`]  [`T`, `T`]  [`T`, `T`, `T`]  [`T with $x:int` for $x in range(`small`)]",
    "tuple[T]": "()  (`T`,)  (`T`, `T`)  (`T`, `T`, `T`)",
    "pair[T,U]": "(`T`, `U`)",
    "dict[K,T]": "{}  {`K`: `T`}  {`K`: `T`, `K`: `T`}",
    "set[K]": "set()  {`K`}  {`K`, `K`, `K`}",
    "deque[T]": "deque()  deque(`list[T]`)  deque(`list[T]`, maxlen=`small`)",
    "Counter[K]": "Counter()  Counter(`list[K]`)",
    "complex": "1j  complex(a, b)  complex(`float`, `float`)  a - 0.5j",
    "vector": "np.zeros(3)  np.array([`float`, `int`, 0.5])  np.arange(3) / 2",
    "iter[T]": "`list[T]`  (`T`, `T`)  `tuple[T]`  `gen[T]`",
    "iter[int]": "range(`small`)  range(`small` + 2)  DAYS",
    "gen[T]": "iter(`list[T]`)  repeated(`T`, `small`)  (`T with $x:int` for $x in range(`small` + 1))",
    "fn[T]": "lambda $x: `T with $x:int`",
    "hash": "c * 31  `edge` + `edge`",
    "wide": "c & MASK",
    "test": "`bool`",
    "range": "range(`small`)",
    "slice": "1:  :-1  ::-1",
    "raised": "ValueError  Spent(a)",
    "error": """
        ValueError   Spent   KeyError   IndexError   ZeroDivisionError   LookupError   ArithmeticError   Exception
        (ValueError, IndexError)   StopIteration   Exception   OverflowError
    """,
}

EXPRESSIONS = {
    "T": """
        `T` if `test` else `T`   `T` if `test` else `T`   `T` or `T`   `T` and `T`   `opt[T]` or `T`
        `list[T]`[`index`]   `var[list[T]]`[`index`]   `tuple[T]`[a % 2 - 1]   `var[list[T]]`.pop()
        `list[T]`.pop(`index`)
        `pair[T,U]`[0]   `pair[U,T]`[-1]   (`T`, `T`)[`bool`]   (`T`, `T`, `T`)[`small` - 2]
        `var[dict[K,T]]`[`K`]   `dict[K,T]`.get(`K`, `T`)   `dict[K,T]`.pop(`K`, `T`)   `dict[K,T]`.setdefault(`K`, `T`)
        next(`gen[T]`, `T`)   next(`var[gen[T]]`)   next(`var[gen[T]]`, `T`)   first(`iter[T]`, `T`)
        min(`iter[T]`, key=lambda $x: `O with $x:T`, default=`T`)   max(`T`, `T`, key=lambda $x: `num with $x:T`)
        `fn[T]`(`int`)   `var[fn[T]]`(`int`)   (lambda $x, $y=`T`: `T with $x:U $y:T`)(`U`)
        `own[T]` := `T`   `own[T]` := `T`   `deque[T]`[`index`]   `var[deque[T]]`.popleft()   `var[deque[T]]`.pop()
        functools.reduce(lambda $x, $y: `T with $x:T $y:U`, `iter[U]`, `T`)   copy.deepcopy(`T`)   copy.copy(`T`)
        $x if ($x := `opt[T]`) is not None else `T`
    """,
    "O": """
        min(`O`, `O`)   max(`O`, `O`)   max(`O`, `O`, `O`)   min(`iter[O]`, default=`O`)   max(`iter[O]`)
        heapq.heappushpop(`list[O]`, `O`)   heapq.heappop(`var[list[O]]`)
    """,
    "int": """
        `int` + `int`   `int` - `int`   `int` * `int`   `int` + `int`   `int` - `bool`   `bool` + `bool`   -`int`
        ~`int`
        `int` // `int`   `int` % `int`   `int` // `step`   `int` % `step`   `int` % 8   `int` // 4   +`bool`
        `int` & `int`   `int` | `int`   `int` ^ `int`   `int` << `small`   `int` >> `small`   `int` >> (`int` % 70)
        `int` << (`int` % 70 - 1)   `int` ** `small`   pow(`int`, `small`, `int`)   pow(`edge`, `edge`, 1000003)
        `hash` & 0xFFFFFFFF   `hash` & 0x7FFFFFFFFFFFFFFF   `hash` % 2**32   0xFFFF & `hash`   (`hash` & MASK) >> 11
        `int` * `edge` % 1000003   (`edge` * `edge` + `int`) % (2**61 - 1)   `edge` * `edge` % `int`   `wide` % 1009
        `wide` >> 33   `wide` // 2**40   `wide` & `int`   `wide`.bit_length()   (`wide` ^ `wide`) >> 1
        abs(`int`)   int(`num`)   round(`num`)   round(`int`, `index`)   math.floor(`num`)   math.ceil(`num`)
        math.trunc(`float`)   divmod(`int`, `int`)[`bool`]   `int`.bit_length()   `int`.bit_count()   hash(`int`)
        math.gcd(`int`, `int`)   math.lcm(`int`, `int`)   math.isqrt(`int`)   math.comb(`int` % 70, `int` % 40)
        math.factorial(`int` % 23)   math.perm(`int` % 12, `small`)   math.prod(`iter[int]`)
        len(`list[T]`)   len(`dict[K,T]`)   len(`set[K]`)   len(`str`)   len(`tuple[T]`)   len(`range`)
        `range`[`index`]
        sum(`iter[int]`)   sum(`iter[bool]`)   sum(`iter[int]`, `int`)   sum(1 for $x in `iter[T]` if `test with $x:T`)
        total(`int`, `int`)   total(*`iter[int]`)   total(`int`, *`tuple[int]`, scale=`int`)   twice(`fn[int]`, `int`)
        `list[T]`.count(`T`)   `var[list[T]]`.index(`T`)   `tuple[T]`.count(`T`)   `list[int]`.index(`small`, `index`)
        `str`.find(`str`)   `str`.count(`str`)   `str`.index(`str`)   ord(`str`[`index`])   int(str(`int`))   int(`str`)
        `Point`.x   `Point`[0]   `Key`.rank   `Order`.price   `Order`.total   `Tree`.value   `Level`.value
        `Level` + `int`
        `Account`.balance   `Account`.grow()   `Account`.grow(by=`int`)   `Account`.rate   getattr(`Account`, 'size', 3)
        DAYS[`small`]   LONG[`int` % 41]   ROWS[`index`][`index`]   len(DAYS if `bool` else `list[T]`)
        $x if isinstance($x := `mixed`, int) else `int`   operator.sub(`int`, `int`)   len(`deque[T]`)
        `Counter[K]`[`K`]   `Counter[K]`.total()   bisect.bisect_left(`list[O]`, `O`)   int(`vector`.argmax())
        statistics.mode(`iter[int]`)   statistics.median_low(`iter[int]`)
    """,
    "hash": """
        `edge` * `edge`   `int` * 0x9E3779B97F4A7C15 + `int`   `hash` * `int`   `hash` ^ `hash`   `hash` - `wide`
        `edge` << (`int` % 70)   `wide` * 0xBF58476D1CE4E5B9   `hash` + (`edge` >> 3)   `hash` | `int`
    """,
    "wide": "`hash` & MASK   `hash` % 2**64   `edge` & MASK   0xCBF29CE484222325   `wide` ^ (`wide` >> 30)",
    "float": """
        `float` + `num`   `num` - `float`   `float` * `num`   `num` / `num`   `int` / `int`   `edge` / `edge`   -`float`
        `float` // `num`   `num` % `float`   `float` % `step`   abs(`float`)   float(`num`)   `wide` / 2**64   `Point`.y
        round(`float`, `small`)   round(`float`, `index`)   divmod(`float`, `num`)[`bool`]   float(str(`num`))
        rough(`float` ** `index`)   rough(abs(`float`) ** `float`)   rough(math.pow(`num`, `num`))   math.sqrt(`num`)
        rough(math.exp(`num`))   rough(math.log(`num`))   rough(math.log(`num`, `num`))   rough(math.sin(`num`))
        rough(math.hypot(`num`, `num`))   rough(math.atan2(`num`, `num`))   rough(math.dist(`Point`, `Point`))
        rough(math.tanh(`num`))   rough(math.acos(`num`))   rough(math.log1p(`num`))   rough(math.log2(`num`))
        math.copysign(`num`, `num`)   math.fmod(`num`, `num`)   math.fabs(`num`)   math.modf(`num`)[`bool`]
        math.fsum(`iter[num]`)   sum(`iter[float]`, 0.0)   math.radians(`num`)   `complex`.imag   rough(abs(`complex`))
        statistics.fmean(`iter[num]`)   float(`vector`[`index`])   float(`vector`.max())   float(`vector`.sum())
    """,
    "num": """
        `int`   `float`   `num` + `num`   `num` - `num`   `num` * `num`   `num` // `num`   `num` % `num`   -`num`
        abs(`num`)   sum(`iter[num]`)   round(`num`, `small`)   RATES.get(`str`, `num`)   2 ** `index`   `num`.real
        statistics.mean(`iter[num]`)   statistics.median(`iter[num]`)   rough(statistics.pstdev(`list[int]`))
    """,
    "complex": "`complex` + `num`   `num` - `complex`   `complex` * `complex`   -`complex`   `complex`.conjugate()",
    "vector": """
        `vector` + `vector`   `vector` * `float`   -`vector`   `vector`[::-1]   `vector`.copy()   np.abs(`vector`)
        np.where(`vector` > `float`, `vector`, 0)   np.cumsum(`vector`)   np.array([`vector`, `vector`])[`index`]
    """,
    "deque[T]": "deque(`iter[T]`)   deque(`iter[T]`, `small`)   `deque[T]`.copy()   `deque[T]` + `deque[T]`",
    "Counter[K]": """
        Counter(`gen[K]`)   Counter(`dict[K,int]`)   `Counter[K]` + `Counter[K]`   `Counter[K]` - `Counter[K]`
    """,
    "list[pair[K,int]]": "`Counter[K]`.most_common(`small`)",
    "bool": """
        `O` < `O`   `O` <= `O`   `O` > `O`   `O` >= `O`   `T` == `T`   `T` != `T`   `T` == `U`   `num` < `num` <= `num`
        `edge` < `float`   `float` == `edge`   `wide` > `num`   `int` == `int`   `int` < `int`   `int` != `int` > `int`
        not `test`   bool(`T`)   `bool` & `bool`   `bool` ^ `bool`   `opt[T]` is None   `opt[T]` is not None
        `T` in `iter[T]`   `T` not in `list[T]`   `T` in [`T`, `T`]   `K` in `dict[K,T]`   `K` in `set[K]`
        `str` in `str`
        `num` in `range`   `num` in PRIMES   `str` in RATES   `T` in `dict[K,T]`.values()   `num` in `dict[int,T]`
        (`K`, `T`) in `dict[K,T]`.items()   `var[list[T]]` is `var[list[T]]`   `Account` is `Account`   `Mood` is `Mood`
        any(`iter[T]`)   all(`iter[T]`)   any(`test with $x:T` for $x in `iter[T]`)
        isinstance(`mixed`, (int, str))   isinstance(`num`, float)   isinstance(`mixed`, tuple | list)
        isinstance(`Account`, Saver)   type(`num`) is int   hasattr(`Account`, 'grown')   `mixed` is True
        `set[K]` <= `set[K]`   `set[K]` > `set[K]`   `set[K]`.isdisjoint(`iter[K]`)   `set[K]`.issubset(`iter[K]`)
        `str`.startswith(`str`)   `str`.endswith((`str`, `str`))   `str`.isdigit()   `range` == `range`
        math.isnan(`num`)   math.isfinite(`num`)   math.isclose(`num`, `num`)   `float`.is_integer()
    """,
    "test": "`bool`   `bool`   `bool`   `bool`   `T`   `test` and `test`   `test` or `test`   not `test`",
    "str": """
        `str` + `str`   `str` * `index`   `str`[`index`]   `str`[`slice`]   str(`num`)   str(`edge`)   str(`wide`)
        repr(`str`)   str(`opt[int]`)   str(`list[num]`)   str(`Point`)   chr(`int` % 300)   `str`.join(`iter[str]`)
        f"{`int`}"   f"{`num`}:{`str`}"   f"{`num`:.2f}"   f"{`int`:>{`small`}}|"   f"{`str`!r}"   f"{`Mood`} {`Level`}"
        f"{`bool`}{`opt[float]`}"   `str`.upper()   `str`.strip()   `str`.replace(`str`, `str`)   `str`.zfill(`small`)
        '%d %s' % (`int`, `num`)   '{} {}'.format(`num`, `str`)   `Mood`.value   `Mood`.name   `Level`.name   `Key`.name
    """,
    "mixed": """
        `int`   `str`   `num`   `opt[int]`   `pair[int,str]`   `list[int]`   `Point`   `mixed` if `bool` else `mixed`
    """,
    "Mood": "Mood('calm' if `bool` else 'glad')   list(Mood)[`index`]   Mood['CROSS']   Mood(`Mood`.value)",
    "Level": "Level(`small`)   Level(`bool`)   tuple(Level)[`index`]",
    "Point": "`Point`.moved(`int`)   `Point`._replace(y=`float`)   Point(*`pair[int,float]`)",
    "Tree": "Tree(`int`, `opt[Tree]`, right=`opt[Tree]`)   `Tree`.left or `Tree`",
    "Account": "`Account` + `Account`",
    "opt[T]": "`dict[K,T]`.get(`K`)   next(`gen[T]`, None)   `dict[K,T]`.pop(`K`, None)   `T`   first(`iter[T]`, None)",
    "opt[O]": "max(`iter[O]`, default=None)",
    "range": "range(`small`)   range(`index`, `small` + 2)   range(`index`, `index` * 4, `step`)   `range`[`slice`]",
    "slice": "`index`:   :`index`   `index`:`small`   ::`step`   `int`:`int`:`step`   :   `opt[int]`:`opt[int]`",
    "list[T]": """
        list(`iter[T]`)   `list[T]` + `list[T]`   `list[T]` * `index`   `list[T]`[`slice`]   `list[T]`.copy()
        [`T`] * `small`   [*`iter[T]`, `T`]   [`T`, *`iter[T]`, *`iter[T]`]
        [`T with $x:U` for $x in `iter[U]`]   [$x for $x in `iter[T]` if `test with $x:T`]
        [`T with $x:U $y:int` for $x in `iter[U]` for $y in `iter[int] with $x:U` if `test with $x:U $y:int`]
        [`T with $x:U $y:int` for $y, $x in enumerate(`iter[U]`)]
        [$y(`int`) for $y in [lambda $z: `T with $x:U $z:int` for $x in `iter[U]`]]
        sorted(`iter[T]`, key=lambda $x: `O with $x:T`, reverse=`bool`)
    """,
    "list[O]": "sorted(`iter[O]`)   sorted(`iter[O]`, reverse=True)",
    "list[int]": "`Order`.sizes   list(ROWS[`index`])   DAYS[`slice`]   heapq.nsmallest(`small`, `iter[int]`)",
    "list[str]": "`str`.split()   `str`.split('b')   sorted(`set[str]`)",
    "tuple[T]": """
        tuple(`iter[T]`)   `tuple[T]` + `tuple[T]`   `tuple[T]` * `index`   `tuple[T]`[`slice`]   (*`iter[T]`, `T`)
        `pair[T,T]`   (lambda *$x: $x)(*`iter[T]`)
    """,
    "pair[T,U]": "`pair[U,T]`[::-1]",
    "pair[K,T]": "`dict[K,T]`.popitem()",
    "dict[K,T]": """
        dict(`gen[pair[K,T]]`)   `dict[K,T]`.copy()   `dict[K,T]` | `dict[K,T]`   {**`dict[K,T]`, `K`: `T`}
        {`K with $x:U`: `T with $x:U` for $x in `iter[U]`}   dict.fromkeys(`iter[K]`, `T`)   dict(`dict[K,T]`)
        {$x: `T with $x:K $y:U` for $x, $y in `dict[K,U]`.items() if `test with $x:K $y:U`}
    """,
    "set[K]": """
        set(`iter[K]`)   `set[K]` | `set[K]`   `set[K]` & `set[K]`   `set[K]` - `set[K]`   `set[K]` ^ `set[K]`
        {`K with $x:T` for $x in `iter[T]`}   `set[K]`.union(`iter[K]`)   `set[K]`.intersection(`iter[K]`)
        `set[K]`.difference(`iter[K]`, `iter[K]`)   `dict[K,T]`.keys() & `set[K]`   `set[K]`.copy()   {*`iter[K]`, `K`}
    """,
    "iter[T]": """
        `list[T]`   `list[T]`   `list[T]`   `tuple[T]`   `gen[T]`   `gen[T]`   `dict[K,T]`.values()
        [`T`, `T`]   `deque[T]`
    """,
    "iter[K]": "`dict[K,T]`   `dict[K,T]`.keys()   `Counter[K]`.elements()",
    "iter[int]": """
        `range`   `range`   ($x * 7 % 23 for $x in range(20))   `Tree`   sorted(`set[int]`)   Countdown(`small`)
        LONG[:`small`]
    """,
    "iter[str]": "`str`",
    "iter[Mood]": "Mood",
    "iter[pair[K,T]]": "`dict[K,T]`.items()",
    "gen[T]": """
        iter(`iter[T]`)   reversed(`list[T]`)   reversed(`tuple[T]`)   map(`fn[T]`, `iter[int]`)
        (`T with $x:U` for $x in `iter[U]`)   ($x for $x in `iter[T]` if `test with $x:T`)
        ($y for $x in `iter[U]` for $y in `iter[T] with $x:U`)   filter(lambda $x: `test with $x:T`, `iter[T]`)
        filter(None, `iter[T]`)   map(lambda $x, $y: `T with $x:U $y:int`, `iter[U]`, `iter[int]`)
        (`T with $x:U $y:T` for $x, $y in zip(`iter[U]`, `iter[T]`))   itertools.chain(`iter[T]`, `iter[T]`)
        itertools.islice(`iter[T]`, `small`)   itertools.islice(itertools.cycle(`iter[T]`), 1, 5, 2)
        itertools.takewhile(lambda $x: `test with $x:T`, `iter[T]`)   itertools.repeat(`T`, `small`)
        itertools.accumulate(`iter[T]`, lambda $x, $y: `T with $x:T $y:T`)   itertools.tee(`iter[T]`)[1]
        ($y for $x in itertools.combinations(`iter[T]`, 2) for $y in $x)
        (next($y) for $x, $y in itertools.groupby(`iter[T]`, lambda $z: `int with $z:T`))
    """,
    "gen[int]": "reversed(`range`)",
    "gen[pair[T,U]]": """
        zip(`iter[T]`, `iter[U]`)   zip(`iter[T]`, `iter[U]`, strict=`bool`)   itertools.product(`iter[T]`, `iter[U]`)
    """,
    "gen[pair[T,T]]": "itertools.pairwise(`iter[T]`)   itertools.zip_longest(`iter[T]`, `iter[T]`, fillvalue=`T`)",
    "gen[pair[int,T]]": "enumerate(`iter[T]`, `index`)",
    "fn[int]": "adder(`int`)   abs   `Account`.grow   `list[int]`.count   functools.partial(total, `int`)",
    "fn[T]": "lambda $x: `T with $x:int`   lambda $x, $y=`U`: `T with $x:int $y:U`",
    "raised": """ValueError   Spent(`int`)   KeyError(`str`)   IndexError('no')   ValueError(f"{`num`} is bad")""",
}

# Each declares `$v`, of the type before it.
DECLARATIONS = {
    "T": "$v = `T`   $v = `T`   $v = `T`   $v, _ = `pair[T,U]`   $v: object = `T`   *_, $v = [`T`, *`iter[T]`]",
    "list[T]": "$v = `list[T]`   $v = `list[T]`   $v = []   _, *$v = `iter[T]`",
    "dict[K,T]": "$v = `dict[K,T]`",
    "gen[T]": "$v = `gen[T]`",
    "fn[T]": "$v = `fn[T]`",
    "int": "$v = `int`",
    "num": "$v = 0",
}

# An `=` in a hole repeats the text of the template's first hole.
STATEMENTS = """
    note(`T`)   note(`T`)   note(`var[T]`)   note(`int`, `float`)   note(`bool`)   note(`str`)   note(`num`)
    `own[T]` = `T`   `own[T]` = `T`   `own[T]` = `T`   `own[T]` = `own[T]` = `T`   `own[T]`, `own[U]` = `T`, `U`
    `own[T]`, `own[U]` = `pair[T,U]`   `own[T]`, `own[T]` = `list[T]`   `own[T]`, *`own[list[T]]` = `iter[T]`
    `own[int]` += `int`   `own[int]` -= `int`   `own[int]` *= `int`   `own[int]` //= `step`   `own[int]` ^= `int`
    `own[int]` *= `edge`; `=` &= 0xFFFFFFFF   `own[int]` *= `edge`; `=` %= 1000003
    `own[num]` += `num`   `own[num]` *= `num`   `own[num]` /= `step`   `own[float]` -= `num`   `own[str]` += `str`
    `own[list[T]]` += `iter[T]`   `own[list[T]]` *= `small`   `own[tuple[T]]` += (`T`,)
    `own[dict[K,T]]` |= `dict[K,T]`
    `own[set[K]]` |= `set[K]`   `own[set[K]]` -= `set[K]`   `own[set[K]]` &= `set[K]`   `own[set[K]]` ^= `set[K]`
    `own[gen[T]]` = `gen[T]`   `own[fn[T]]` = `fn[T]`   note(next(`var[gen[T]]`, None))   note(`var[fn[T]]`(`int`))
    `var[list[T]]`.append(`T`)   `var[list[T]]`.append(`T`)   `var[list[T]]`.extend(`iter[T]`)
    `var[list[T]]`.insert(`int`, `T`)   `var[list[T]]`.remove(`T`)   `var[list[T]]`.reverse()   `var[list[T]]`.clear()
    `var[list[O]]`.sort()   `var[list[T]]`.sort(key=lambda $x: `O with $x:T`)   del `var[list[T]]`[`index`]
    `var[list[T]]`[`index`] = `T`   `var[list[T]]`[`slice`] = `iter[T]`   del `var[list[T]]`[`slice`]
    `var[list[num]]`[`index`] += `num`   `var[list[T]]`[0], `=`[-1] = `=`[-1], `=`[0]
    `var[list[list[T]]]`[0].append(`T`)
    heapq.heappush(`var[list[O]]`, `O`)   heapq.heapify(`var[list[O]]`)
    `var[dict[K,T]]`[`K`] = `T`   `var[dict[K,T]]`[`K`] = `T`   del `var[dict[K,T]]`[`K`]   `var[dict[K,T]]`.clear()
    `var[dict[K,T]]`.update(`dict[K,T]`)   `var[dict[K,T]]`.update(`gen[pair[K,T]]`)   `var[dict[K,T]]`.pop(`K`, None)
    `dict[K,list[T]]`.setdefault(`K`, []).append(`T`)   `var[dict[K,int]]`[`K`] += `int`
    `var[set[K]]`.add(`K`)   `var[set[K]]`.discard(`K`)   `var[set[K]]`.remove(`K`)   `var[set[K]]`.update(`iter[K]`)
    `var[Order]`.price = `int`   `var[Order]`.sizes = `list[int]`   `var[Order]`.sizes += `iter[int]`
    `var[Tree]`.insert(`int`)   `var[Tree]`.left = Tree(`int`)   `var[Account]`.balance -= `int`   `var[Account]`.grow()
    `var[deque[T]]`.append(`T`)   `var[deque[T]]`.appendleft(`T`)   `var[deque[T]]`.rotate(`index`)
    `var[deque[T]]`.extendleft(`iter[T]`)   `var[deque[T]]`.remove(`T`)   bisect.insort(`var[list[O]]`, `O`)
    `var[Counter[K]]`[`K`] += `int`   `var[Counter[K]]`.update(`gen[K]`)   `var[Counter[K]]`.subtract(`gen[K]`)
    `var[vector]`[`index`] = `float`   `own[vector]` += `vector`   `var[vector]`[1:] *= `float`
    assert `test` or a < 5, `str`
"""

# A line that is only a hole is a block of statements. `break` and `continue` can stand in a `turn`.
COMPOUND_STATEMENTS = """
if `test`:
    `block`

if `test`:
    `block`
else:
    `block`

if `test`:
    `block`
elif `test`:
    `block`
else:
    `block`

if ($x := `opt[T]`) is not None:
    `block with $x:T`

$x = `opt[T]`
if $x is None or `test with $x:T`:
    `block`
else:
    `block with $x:T`

$x = `mixed`
if isinstance($x, str):
    `block with $x:str`
elif isinstance($x, int | float) and `test with $x:num`:
    `block with $x:num`
note($x)

if a != 2:
    $x = `var[T]`
`block`
note($x)

for $x in `iter[T]`:
    `turn with $x:T`

for $x in `iter[T]`:
    `turn with $x:T`
else:
    `block`

for $x in range(20):
    `turn with $x:int`

for $x in range(30):
    `var[dict[K,T]]`[`K with $x:int`] = `T with $x:int`
    `=`.pop(`K with $x:int`, None)

for $x in `range`:
    `turn with $x:int`

for `own[T]` in `iter[T]`:
    `turn`

for $x, $y in `iter[pair[T,U]]`:
    `turn with $x:T $y:U`

for $x, ($y, $z) in enumerate(zip(`iter[T]`, `iter[U]`)):
    `turn with $x:int $y:T $z:U`

for $x in `var[gen[T]]`:
    `turn with $x:T`
    break

$x = 0
while $x < 4 and `test`:
    $x += 1
    `turn with $x:int`

$x = `small`
while ($x := $x - 1) >= 0:
    `turn with $x:int`
else:
    `block`

$x = 0
while True:
    if ($x := $x + 1) > 3:
        break
    `turn with $x:int`

try:
    `block`
except `error`:
    `block`

try:
    `block`
    if `test`:
        raise `raised`
except `error`:
    `block`
except Exception:
    `block`
else:
    `block`

try:
    `block`
finally:
    `block`

try:
    `block`
except `error`:
    `block`
    raise
finally:
    `block`

try:
    if `test`:
        raise Spent(`int`, `str`)
    `block`
except Spent as $x:
    `block`
    note(str($x))

match `mixed`:
    case 0 | 1 | 'a':
        `block`
    case int($x) if `test with $x:int`:
        `block with $x:int`
    case Point($x, y=$y):
        note($x, $y)
    case None | True | Mood.CALM:
        `block`
    case [$x, *$y]:
        note($x, $y)

match `list[T]`:
    case []:
        `block`
    case [$x] | [_, $x]:
        `block with $x:T`
    case [$x, *$y, _]:
        `block with $x:T $y:list[T]`

match `opt[T]`, `small`:
    case None, $x:
        `block with $x:int`
    case ($x, 1 | 2) as $y:
        `block with $x:T $y:pair[T,int]`
    case _:
        `block`

match `dict[int,T]`:
    case {0: $x, 1: $y}:
        `block with $x:T $y:T`
    case {2: $x} | {1: $x}:
        `block with $x:T`

$x = defaultdict(list)
for $y in `iter[K]`:
    $x[$y].append(`T`)
    `turn with $y:K`
note($x)

match `Order`:
    case Order(0, [$x, *_]) | Order(price=$x, sizes=[]):
        `block with $x:int`
"""
