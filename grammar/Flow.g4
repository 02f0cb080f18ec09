// The syntax of Flow. Where a word could be read in two ways, the earlier alternative wins.
grammar Flow;

@lexer::members {
// Follows the tokens, to tell a test's table from a list.
std::unique_ptr<antlr4::Token> nextToken() override {
  auto token = antlr4::Lexer::nextToken();
  if (token->getChannel() != antlr4::Token::DEFAULT_CHANNEL) return token;
  const std::string text = token->getText();
  if (text == "{" && ++depth == 1) inTest = last == STRING && beforeLast == "test";
  if (text == "}" && depth > 0) --depth;
  beforeLast = lastText;
  lastText = text;
  last = token->getType();
  return token;
}

bool startsTable() const {
  const auto takesTable = [](const std::string& word) { return word == "given" || word == "expect"; };
  return inTest && depth == 1 && (takesTable(lastText) || takesTable(beforeLast));
}

size_t depth = 0;
bool inTest = false;
size_t last = 0;
std::string lastText;
std::string beforeLast;
}

file: (separator | part)* EOF;
separator: '|' | ';';
part: declaration | stage | test;

// Declarations

declaration
    : word='zone' STRING
    | word='precision' name
    | word='import' STRING
    | word='param' name ':' type ('=' expr)?
    | word=('input' | 'table') name ('(' (column (',' column)* ','?)? ')')?
    | word='fn' name parameters '=' expr
    | word=('trigger' | 'aggregate') name parameters '{' (separator | member)* '}'
    ;
column: path ':' type;
parameters: '(' (parameter (',' parameter)* ','?)? ')';
parameter: name (':' type)?;
type: base=name ('(' (INT | type (',' type)*) ')')? | '{' (typeMember (',' typeMember)* ','?)? '}';
typeMember: name ':' type;

member
    : word='state' name ':' type ('=' expr)? ('merge' mergeRule=name)?
    | word='on' name block
    | word='result' expr
    ;
block: '{' (separator | statement)* '}';
statement
    : 'if' expr block ('else' 'if' expr block)* ('else' block)?
    | op='for' name (',' name)? 'in' expr block
    | name index* op=('=' | '+=' | '-=') expr
    | op='let' name '=' expr
    | op='emit' (star='*' (',' items)? | items)
    | call
    | op=('continue' | 'fire' | 'purge' | 'fire_and_purge' | 'return' | 'clear')
    ;

// Stages

stage
    : word=('from' | 'union' | 'into') name
    | word='time' expr timeOption*
    | word='where' expr
    | word=('let' | 'select') items
    | word='drop' path (',' path)*
    | kind='left'? word='unnest' (name '=')? expr
    | word='key' 'by' ('(' ')' | items) expire?
    | word='window' (kind='global' | kind=('tumble' | 'hop' | 'cumulate' | 'session' | 'count') constant)
          windowOption* items?
    | word='rolling' (kind='all' | constant) (rollingOption | closed)* items
    | word='process' lateInto? '{' (separator | member)* '}'
    | word='match' kind='strict'? patternStep ('then' patternStep)* matchOption* 'with' items
    | word='sort' 'by' sortKey (',' sortKey)* lateInto?
    | word='distinct' items within? lateInto?
    | word='top' constant 'by' sortKey (',' sortKey)* withTies?
    | kind='left'? word='join' name ('on' expr)? (range closed? | asof strict? within?)? lateInto?
          ('with' items)?
    | word='limit' constant
    ;
items: item (',' item)*;
item: (name '=')? expr;
sortKey: expr direction=('asc' | 'desc')?;

timeOption: ('lag' | 'idle' | 'ahead') constant;
windowOption
    : ('slide' | 'step' | 'offset' | 'fill' | 'timeout' | 'lateness') constant
    | 'after' ('first' | 'last')
    | 'trigger' call ('or' call)*
    | 'late' 'into' name
    | ('fire' | 'fire_and_purge' | 'each')
    ;
rollingOption
    : 'min_rows' constant
    | {_input->LT(2)->getText() != "("}? ('centered' | 'ahead')
    | 'late' 'into' name
    ;
patternStep: no='no'? name '(' expr ')' repetition?;
repetition: sign=('?' | '*' | '+') | '{' least=constant (comma=',' most=constant?)? '}';
matchOption: 'within' constant | 'overlapping' | ('expired' | 'late') 'into' name;
expire: 'expire' constant;
within: 'within' constant;
withTies: 'with' 'ties';
closed: 'closed' ('right' | 'left' | 'both' | 'neither');
range: 'within' constant '..' constant;
asof: 'asof' ('backward' | 'forward' | 'nearest')?;
strict: 'strict';
lateInto: 'late' 'into' name;

constant: sign=('-' | '+')? (number=(INT | FLOAT | DURATION) | name | '(' expr ')');

// Expressions are flat here, which needs almost no lookahead and so keeps start-up short. The tree
// builder applies precedence, loosest first:
//   if then else;  or;  and;  not;  comparisons, is, in;  ??;  + -;  * / // %;  unary -

expr: term (infix term)*;
term: prefix* primary postfix*;
infix: 'or' | 'and' | '==' | '!=' | '<' | '<=' | '>' | '>=' | '??' | '+' | '-' | '*' | '/' | '//' | '%';
prefix: '-' | '+' | 'not' | 'if' expr 'then' expr 'else';
postfix: 'is' negated='not'? 'null' | negated='not'? 'in' '(' expr (',' expr)* ','? ')';
primary
    : literal=(INT | FLOAT | DURATION | STRING | RAW_STRING | FORMAT_STRING | 'true' | 'false' | 'null')
    | ('(' expr ')' | call | list | record) access*
    | path (index access*)?
    ;
list: '[' (expr (',' expr)* ','?)? ']';
record: '{' (item (',' item)* ','?)? '}';
access: index | '.' name;
index: '[' expr ']';
call: name '(' ('where' expr | items ('where' expr)?)? ')';
path: name ('.' name)*;

// What stands between the braces of an f-string.
embedded: expr EOF;

// Tests

test: 'test' STRING '{' (separator | testStep)* '}';
testStep
    : word='param' name '=' expr
    | word='query' '{' (separator | declaration | stage)* '}'
    | word='given' name? TABLE
    | word='watermark' name? STRING
    | word='clock' STRING
    | word='wait' DURATION
    | word='end' name??
    | word='expect' 'error' STRING
    | word='expect' name? ('nothing' | TABLE (anyOrder='in' 'any' 'order')?)
    ;

// Only `and or not in is null true false if else` are reserved.
name
    : WORD | QUOTED_WORD
    | 'after' | 'aggregate' | 'ahead' | 'all' | 'any' | 'asc' | 'asof' | 'backward' | 'both' | 'by'
    | 'centered' | 'clear' | 'clock' | 'closed' | 'continue' | 'count' | 'cumulate' | 'desc'
    | 'distinct' | 'drop' | 'each' | 'emit' | 'end' | 'error' | 'expect' | 'expire' | 'expired'
    | 'fill' | 'fire' | 'fire_and_purge' | 'first' | 'fn' | 'for' | 'forward' | 'from' | 'given'
    | 'global' | 'hop' | 'idle' | 'import' | 'input' | 'into' | 'join' | 'key' | 'lag' | 'last'
    | 'late' | 'lateness' | 'left' | 'let' | 'limit' | 'match' | 'merge' | 'min_rows' | 'nearest'
    | 'neither' | 'no' | 'nothing' | 'offset' | 'on' | 'order' | 'overlapping' | 'param'
    | 'precision' | 'process' | 'purge' | 'query' | 'result' | 'return' | 'right' | 'rolling'
    | 'select' | 'session' | 'slide' | 'sort' | 'state' | 'step' | 'strict' | 'table' | 'test'
    | 'then' | 'ties' | 'time' | 'timeout' | 'top' | 'trigger' | 'tumble' | 'union' | 'unnest'
    | 'wait' | 'watermark' | 'where' | 'window' | 'with' | 'within' | 'zone'
    ;

INT: DIGITS;
FLOAT: DIGITS '.' DIGITS EXPONENT? | DIGITS EXPONENT;
DURATION: DIGITS ('ns' | 'us' | 'ms' | 's' | 'm' | 'h' | 'd' | 'w' | 'mo' | 'y');
STRING: '"' CHARACTER* '"';
RAW_STRING: 'r"' ~["\n]* '"';
FORMAT_STRING: 'f"' CHARACTER* '"';
// Which characters beyond ASCII are letters is checked afterwards.
WORD: LETTER (LETTER | [0-9])*;
QUOTED_WORD: '`' (~[`\n] | '``')+ '`';
TABLE: '[' {startsTable()}? (~[\]"\n] | '"' ~'"'* '"' | '\n' ([ \t]* '#' ~'\n'* '\n')*)* ']';
COMMENT: '#' ~'\n'* -> channel(HIDDEN);
SPACE: [ \t\n\f]+ -> skip;

// No rule takes these. They are tokens so that the error can say what is wrong.
BAD_NUMBER: DIGITS ('.' DIGITS)? LETTER (LETTER | [0-9])*;
SINGLE_QUOTED: '\'' ~['\n]* '\'';
UNEXPECTED: .;

fragment DIGITS: [0-9]+ ('_' [0-9]+)*;
fragment EXPONENT: [eE] [+\-]? [0-9]+;
fragment CHARACTER: ~["\\\n] | '\\' ~'\n';
fragment LETTER: [a-zA-Z_\u0080-\u{10FFFF}];
