/** The programs that need only a disk and a clock, as Keelson's scripts call them. */
import { sh } from '../../cluster/shell.ts';
import type { Case } from './case.ts';

const FILES: Case[] = [
  {
    name: 'mv -T replaces a file or an empty folder, but no full one',
    script: `mkdir -p a/x b c/y; mv -T a b; ls b; mv -T b c || echo full; mv -T a d || echo gone
echo 1 >f; ln -s f l; echo 2 >g; mv -fT g l; cat f l; mv -f f l c/; ls c`,
    stdout: 'x\nfull\ngone\n1\n2\nf\nl\ny\n',
  },
  {
    name: 'a hard link keeps what is renamed over, but not what is written over',
    script: `mkdir d kept; echo 1 >d/a; echo 1 >d/b; cp -pl --parents d/a d/b kept
echo 2 >new; mv new d/a; echo 2 >d/b; cat kept/d/a kept/d/b`,
    stdout: '1\n2\n',
  },
  {
    name: 'cp keeps modes only when asked',
    script: `mkdir -m 700 d e; echo 1 >d/a; chmod 666 d/a; ln -s a d/l; cp d/a b; cp -p d/a c; cp -rpL d/. e; cp -a d/l m
stat -c '%a %n' b c e/l m; cp gone b`,
    code: 1,
    stdout: '644 b\n666 c\n666 e/l\n777 m\n',
  },
  {
    name: 'making and removing',
    script: `install -d -m 700 -o root -g root a/b; mkdir -p -m 711 a/b c; stat -c '%a %U:%u %G:%g' a a/b c
mkdir c || echo there; rmdir a || echo full; rm a || echo folder; rm gone || echo gone; sync gone || echo unsynced
ln -s a l; rm -rf l c gone; ls; stat -c %a "$(mktemp -d ./t.XXXXXX)"`,
    stdout: '755 root:0 root:0\n700 root:0 root:0\n711 root:0 root:0\nthere\nfull\nfolder\ngone\nunsynced\na\n700\n',
  },
  {
    name: 'links',
    script: `mkdir d e; ln -sfT d l; ln -sfnT e l; readlink l; ln -sfT e d || echo folder; readlink d || echo plain
ln -s e/no/file broken; [[ $(readlink -f l) == $PWD/e && $(readlink -m broken) == $PWD/e/no/file ]]`,
    stdout: 'e\nfolder\nplain\n',
  },
  {
    name: 'find',
    script:
      sh`mkdir -p d/{a/b,keep,full}; touch d/empty d/a/empty; echo 1 >d/full/x; find d -type f -printf '/%P\n' | sort
find d gone -type f -empty -delete || echo missing; find d/a -depth -type d -empty -delete; find d -name x -mtime +0
find d -mindepth 1 -maxdepth 1 ! -path d/keep -exec rm -rf {} +; find d`.source,
    stdout: '/a/empty\n/empty\n/full/x\nmissing\nd\nd/keep\n',
  },
  {
    name: 'files by age',
    script: 'touch b; sleep 0.02; touch c; sleep 0.02; touch a; ls -t ./* | tail -n +2; find . -type f -newer c',
    stdout: './c\n./b\n./a\n',
  },
  {
    name: 'archives',
    script: sh`mkdir -p top/bin x y z; echo 1 >top/bin/a; echo 2 >top/b; chmod 750 top/bin/a
printf '%s\0' top/bin/a top/b | tar --create --gzip --dereference --no-recursion --null --files-from - >t.tgz
tar -xzOf t.tgz --no-anchored b; tar -xzf t.tgz -C x --no-same-owner --strip-components=2 --wildcards '*/bin/*'
tar -xzf t.tgz -C y --transform 's|.*/||' --no-anchored b; tar --extract --gzip --directory z <t.tgz; stat -c '%a %n' x/* y/* z/top/b
tar -xzOf t.tgz gone || echo $?; head -c 40 t.tgz >cut; tar -xzf cut || echo $?`.source,
    stdout: '2\n750 x/a\n644 y/b\n644 z/top/b\n2\n2\n',
  },
];

const TEXT: Case[] = [
  {
    name: 'grep',
    script:
      sh`printf 'a # keelson\npid=12,pid=3\n' >f; printf 'K=1\0L=2\0' >e; grep -v ' # keelson$' f; grep -o 'pid=[0-9]*' f
grep -qzxF L=2 e; grep -lszE '^K=' gone e f || echo $?; grep -qs a gone f; grep -q z f || echo $?; grep -c . f
printf '1\n2\n' | grep -vxF -f <(printf '%s\n' 1); grep -Eq '^a\s+#\s.*\bkeelson\s*$' f; grep -m 1 . f`.source,
    stdout: 'pid=12,pid=3\npid=12\npid=3\ne\n2\n1\n2\n2\na # keelson\n',
  },
  {
    name: 'sed',
    script: sh`printf 'x\npid=1,\npid=2,\n' | sed -n 's/.*pid=\([0-9]*\).*/\1/p;T;q'
printf 'a\n# BEGIN\nb\n# END\n#k# c\n' | sed -e '/^# BEGIN/,/^# END/d' -e 's/^#k# //'
printf ' data: "ab=" \n data: c\n' | sed -n '/data:/{s/.*: *//;s/[^A-Za-z0-9+/=]//g;p;q}'
printf '%s\n' --config f | sed -n 's/^--config=//p; /^--config$/{n;p}'
echo 'search a' >f; sed -i -E 's/^(search|domain)\s/#k# &/' f; cat f`.source,
    stdout: '1\na\nc\nab=\nf\n#k# search a\n',
  },
  {
    name: 'awk',
    script:
      sh`echo 'search a b # c' | awk -v key='^(search|domain)$' '$1 ~ key { for (i = 2; i <= NF && $i !~ /^[#;]/; i++) print $i }'
printf 'x\n\nx\ny' | awk 'NF && !seen[$0]++'; echo '2: eth0@if3: <UP>' | awk -F '[:@] ?' '{ print $2 }'
echo 'tmpfs /k/a\040b tmpfs' | awk -v under=/k/ 'index($2, under) == 1 { gsub(/\\/, "&0", $2); print $2 }'`.source,
    stdout: 'a\nb\nx\ny\neth0\n/k/a\\0040b\n',
  },
  {
    name: 'awk edits fields, keeps lists and reads two files',
    script:
      sh`printf '1 old\n2 old new\n' | awk '{ if ($2 == "old") { $2 = ""; $0 = $0; if (NF == 1) next } } { print }'
printf '%s\n' '*nat' ':KUBE-A -' '-A IN -j KUBE-A' COMMIT | awk '/^\*/; /^:KUBE/ { all[count++] = substr($1, 2); print $1, "- [0:0]" }
/^-A / && $2 !~ /^KUBE/ && / -[jg] KUBE/ { sub(/^-A/, "-D"); print }
/^COMMIT/ { for (i = 0; i < count; i++) print "-X", all[i] }'
echo 'k: 1' >a; echo '  k: 2' >b; awk 'NR == FNR { v[$1] = $2; next } match($0, /k:/) { print substr($0, 1, RSTART + RLENGTH) v[$1] }' a b`
        .source,
    stdout: '2  new\n*nat\n:KUBE-A - [0:0]\n-D IN -j KUBE-A\n-X KUBE-A\n  k: 1\n',
  },
  {
    name: 'small filters',
    script:
      sh`printf 'b 1 2\na 3 4\nb 1 2\n' >f; sort -u -o f f; cut -d ' ' -f 2- f; head -n 1 f | tr -d ' '; sort -r f | xargs
printf 'a\0b\0' | tr '\0' '\n' | tail -n 1; basename /x/0.log .log; printf abc | sha256sum | cut -d ' ' -f 1
printf abcd | base64 -w 0 | base64 -d; base64 -d <<<'!' || echo bad; cat gone f || echo $?`.source,
    stdout:
      '3 4\n1 2\na34\nb 1 2 a 3 4\nb\n0\nba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad\n' +
      'abcdbad\na 3 4\nb 1 2\n1\n',
  },
  {
    name: 'time',
    script: `date --date='Tue 2024-01-02 03:04:05 UTC' +%s; date +%s.%N
timeout 0.05 sleep 5 || echo $?; timeout 5 false || echo $?; env A=1 bash -c 'echo "$A"'`,
    stdout: /^1704164645\n\d{10}\.\d{9}\n124\n1\n1\n$/,
  },
];

export const TOOLS: Case[] = [...FILES, ...TEXT];
