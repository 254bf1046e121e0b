package lint

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"go.yaml.in/yaml/v3"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

const keyA = "q+3Jm/8ZpL0sVb6TnYc2Xw9Rk4HdGf7aUe1oIi5MNBQ="

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// options leave consul-init's own flags to test/cli, which has their grammar.
func options(paths ...string) Options {
	return Options{
		Paths:     paths,
		LookupEnv: func(string) (string, bool) { return "", false },
		ParseInit: func([]string, map[string]string) (agent.Request, error) { return agent.Request{}, nil },
	}
}

func lintText(t testing.TB, text string) Report {
	t.Helper()
	opts := options("-")
	opts.Stdin = strings.NewReader(text)
	report, err := Lint(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// faults returns the warnings and failures as "FILE:LINE STATUS CODE", sorted.
func faults(report Report) (found []string) {
	for _, f := range report.Findings {
		if f.Status == finding.StatusWarn || f.Status == finding.StatusFail {
			found = append(found, fmt.Sprintf("%s:%d %s %s", f.File, f.Line, f.Status, f.Code))
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func printed(t testing.TB, report Report) string {
	t.Helper()
	var out bytes.Buffer
	for _, err := range []error{report.WriteText(&out), report.WriteSARIF(&out), finding.WriteJSON(&out, report)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return out.String()
}

func chart(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "chart.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func lineOf(t testing.TB, text, needle string) int {
	t.Helper()
	before, _, found := strings.Cut(text, needle)
	if !found {
		t.Fatalf("the input has no %q", needle)
	}
	return 1 + strings.Count(before, "\n")
}

func TestTheChartHasOnlyItsRolloutAndItsOpenAPIToAnswerFor(t *testing.T) {
	text := chart(t)
	report := lintText(t, text)
	want := []string{
		fmt.Sprintf("stdin:%d warn key-served", lineOf(t, text, "client_addr")),
		fmt.Sprintf("stdin:%d warn unsafe-rollout", lineOf(t, text, "readinessProbe")+2),
		fmt.Sprintf("stdin:%d warn key-served", lineOf(t, text, "-client=")),
	}
	slices.Sort(want)
	if !slices.Equal(faults(report), want) || report.Agents != 2 || !report.OK {
		t.Errorf("want %v and 2 agents, got:\n%s", want, printed(t, report))
	}
}

func TestSlipsInTheChart(t *testing.T) {
	const secret = "\n---\nkind: Secret\nmetadata: {name: consul-gossip, namespace: infra}\ndata:\n  key: "
	for _, slip := range []struct{ old, now, at, want string }{
		{"replicas: 3", "replicas: 2", "replicas: 2", "fail too-few-servers"},
		{"replicas: 3", "replicas: 2", "-server-2.", "warn unknown-peer"},
		{"-datacenter=dc1", "-datacenter=dc2", "=dc2", "fail datacenter-mismatch"},
		{"Parallel", "OrderedReady", "OrderedReady", "fail ordered-ready-deadlock"},
		{"  publishNotReadyAddresses: true\n", "", "clusterIP", "fail peers-never-published"},
		{"server.infra.svc", "servre.infra.svc", "servre", "warn unknown-peer"},
		{"server.infra.svc", "server.infar.svc", "infar", "warn unknown-peer"},
		{`"server": true,`, `"server": true`, `"bootstrap_expect"`, "fail config-invalid"},
		{`"HOST_IP"}}`, `"x"}, "node_name": "one"}`, `"one"`, "fail shared-identity"},
		{`-node="${NODE}"`, `-node="${NODE_NAME}"`, "NODE_NAME", "warn unexpanded-variable"},
		{`-node="${NODE}"`, `-node="$(NODE_NAME)"`, "NODE_NAME", "fail unexpanded-variable"},
		{"grpc = 8502, grpc_tls = -1 }", "grpc = 8502", "grpc = 8502", "fail config-invalid"},
		{"          fi\n", "          fi" + secret + keyA, keyA, "fail key-invalid"},
		{"          fi\n", "          fi" + secret + encoded(encoded(keyA)), encoded(encoded(keyA)), "fail key-invalid"},
	} {
		t.Run(slip.want, func(t *testing.T) {
			text := strings.Replace(chart(t), slip.old, slip.now, 1)
			report := lintText(t, text)
			want := fmt.Sprintf("stdin:%d %s", lineOf(t, text, slip.at), slip.want)
			if !slices.Contains(faults(report), want) {
				t.Errorf("want %s, got %v", want, faults(report))
			}
		})
	}
}

func TestOnlyTheFieldPublishesUnreadyPods(t *testing.T) {
	text := strings.Replace(chart(t), "  publishNotReadyAddresses: true\n", "", 1)
	const service = "kind: Service\nmetadata:\n"
	const annotation = "  annotations: {service.alpha.kubernetes.io/tolerate-unready-endpoints: 'true'}\n"
	text = strings.Replace(text, service, service+annotation, 1)
	want := fmt.Sprintf("stdin:%d fail peers-never-published", lineOf(t, text, "clusterIP"))
	if got := faults(lintText(t, text)); !strings.Contains(text, "tolerate") || !slices.Contains(got, want) {
		t.Errorf("want %s, got %v", want, got)
	}
}

func TestWhatTheChartsHelperWritesIsAssumedHarmless(t *testing.T) {
	const pod = `kind: Pod
spec:
  volumes: [{name: made}]
  initContainers:
    - {name: helper, image: helper, command: [sh, -c, %q], volumeMounts: &made [{name: made, mountPath: /consul/aclconfig}]}
  containers:
    - {image: consul, args: [agent, -config-dir=/consul/aclconfig, -encrypt=` + keyA + `, %s], volumeMounts: *made}
`
	for _, c := range []struct{ helper, flag, want, unwanted string }{
		{"consul-k8s-control-plane fetch-server-region", "-ui", "assumed that what helper writes", "could not check"},
		{"consul-k8s-control-plane fetch-server-region", "-client=0.0.0.0", "key-served", "could not check"},
		{"consul-k8s-control-plane fetch-server-region", `'-hcl=ca_file = "/consul/aclconfig/ca"'`, "could not check: ca_file", "tls-file"},
		{"consul-k8s-control-plane acl-init", "-client=0.0.0.0", "assumed that", "key-served"},
		{"make-config", "-ui", "could not check /consul/aclconfig", "assumed"},
	} {
		out := printed(t, lintText(t, fmt.Sprintf(pod, c.helper, c.flag)))
		if !strings.Contains(out, c.want) || strings.Contains(out, c.unwanted) {
			t.Errorf("%+v:\n%s", c, out)
		}
	}
}

func TestASharedFaultIsWrittenOnce(t *testing.T) {
	report := lintText(t, `services:
  a: &a {image: consul, command: agent -log-level=loud}
  b: *a
  c: {image: consul, command: agent -log-level=loud}
`)
	var text, sarif strings.Builder
	if err := errors.Join(report.WriteText(&text), report.WriteSARIF(&sarif)); err != nil {
		t.Fatal(err)
	}
	out := text.String()
	if strings.Count(out, "FAIL") != 1 ||
		!strings.Contains(out, "service a, service b\n") ||
		!strings.Contains(out, "Also at stdin:4.") {
		t.Errorf("got:\n%s", out)
	}
	if strings.Count(sarif.String(), "ruleId") != 2 {
		t.Errorf("want a result for each line:\n%s", &sarif)
	}
}

func TestAnIgnoreSurvivesTheWayAFileIsSaved(t *testing.T) {
	const text = "# consul-init:ignore config-invalid\nservices:\n  a: {image: consul, command: agent -log-level=loud}\n"
	for _, saved := range []string{text, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r")} {
		if report := lintText(t, saved); !report.OK || !strings.Contains(printed(t, report), "skipped: log_level") {
			t.Errorf("%q:\n%s", saved, printed(t, report))
		}
	}
}

func TestAnAnnotationExcusesNoNamesakeInAnotherFile(t *testing.T) {
	const pod = `apiVersion: v1
kind: Pod
metadata: {name: agent, annotations: {consul-init/ignore: %s}}
spec: {containers: [{name: consul, image: consul, args: [agent, -log-level=loud]}]}
`
	dir := t.TempDir()
	for name, ignored := range map[string]string{"dev.yaml": "config-invalid", "prod.yaml": "unsafe-rollout"} {
		if err := os.WriteFile(filepath.Join(dir, name), fmt.Appendf(nil, pod, ignored), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	report, err := Lint(t.Context(), options(dir))
	if err != nil {
		t.Fatal(err)
	}
	failsIn := func(name string) bool {
		return slices.Contains(faults(report), filepath.Join(dir, name)+":4 fail config-invalid")
	}
	if failsIn("dev.yaml") || !failsIn("prod.yaml") {
		t.Error(printed(t, report))
	}
}

func TestEveryResultOfSARIFHasALocation(t *testing.T) {
	if out := printed(t, lintText(t, "")); !strings.Contains(out, `"uri": "stdin"`) {
		t.Errorf("got:\n%s", out)
	}
}

func TestTheWayAFileIsSavedChangesNothing(t *testing.T) {
	text := strings.Replace(chart(t), "-datacenter=dc1", "-datacenter=dc2", 1)
	want := faults(lintText(t, text))
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, saved := range map[string]string{
		"CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "BOM": "\ufeff" + text, "UTF-16": string(wide),
		"empty documents": text + "---\n---\n# nothing\n---\nnull\n...\n",
	} {
		if got := faults(lintText(t, saved)); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}

	var items []map[string]any
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var item map[string]any
		if decoder.Decode(&item) != nil {
			break
		}
		items = append(items, item)
	}
	var list bytes.Buffer
	if err := finding.WriteJSON(&list, map[string]any{"kind": "List", "items": items}); err != nil {
		t.Fatal(err)
	}
	// Python and PHP write escapes that YAML lacks.
	tabbed := strings.NewReplacer("\n  ", "\n\t", "/", `\/`, "Never", `\ud83d\ude00 \u00e9`).Replace(list.String())
	got := faults(lintText(t, tabbed))
	mismatch := fmt.Sprintf("stdin:%d fail datacenter-mismatch", lineOf(t, tabbed, "=dc2"))
	if len(got) != len(want) || !slices.Contains(got, mismatch) {
		t.Errorf("JSON: got %v, want %s among %d", got, mismatch, len(want))
	}
}

func TestBadInputIsNamedWithItsLine(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 10; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	for name, c := range map[string]struct{ text, want string }{
		"empty":       {"", ":0 fail no-agent"},
		"no agent":    {"kind: Service\n", "stdin:1 fail no-agent"},
		"indentation": {"a:\n  b: 1\n   c: 2\n", "stdin:3 fail input-invalid"},
		"outdent":     {"a:\n  b:\n    - x: 1\n      y: 2\n    - x: 1\n     y: 2\nc: 3\n", "stdin:6 fail input-invalid"},
		"quote":       {"a: 1\nb: \"open\nc: 2\nd: 3\n", "stdin:2 fail input-invalid"},
		"tab":         {"a:\n  b: 1\nc:\n\td: 2\n", "stdin:4 fail input-invalid"},
		"alias":       {"a: 1\nb: *nowhere\n", "stdin:2 fail input-invalid"},
		"cycle":       {"a: &a\n  b: *a\n", "stdin:2 fail input-invalid"},
		"binary":      {"a: 1\nb: \x00\x01", "stdin:2 fail input-invalid"},
		"template":    {"kind: Pod\n{{- if .Values.on }}\na: 1\n{{- end }}\n", "stdin:2 fail unrendered-template"},
		"bare action": {"kind: Pod\nmetadata:\n  name: {{ name }}\n", "stdin:3 fail unrendered-template"},
		"quoted action": {
			"kind: Pod\nspec:\n  containers:\n  - image: consul\n    args:\n    - agent\n    - '-node={{ .Values.name }}'\n",
			"stdin:7 fail unrendered-template",
		},
		"deep":         {"a: " + strings.Repeat("[", 101) + strings.Repeat("]", 101), "stdin:1 fail input-too-large"},
		"very deep":    {strings.Repeat("[", 100_000), "stdin:1 fail input-too-large"},
		"aliases":      {bomb, "stdin:6 fail input-too-large"},
		"items":        {"[" + strings.Repeat("a,", 1_000_001) + "]", "stdin:1 fail input-too-large"},
		"nested lists": {strings.Repeat(strings.Repeat("- ", 15)+"a\n", 930_000), "stdin:0 fail input-too-large"},
		"size":         {strings.Repeat("#", 32<<20+1), "stdin:0 fail input-too-large"},
	} {
		if got := faults(lintText(t, c.text)); !slices.Equal(got, []string{c.want}) {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

// TestNoValueOfASecretIsPrinted gives a Secret's value to every setting whose
// check would quote it.
func TestNoValueOfASecretIsPrinted(t *testing.T) {
	const pod = `kind: Secret
metadata: {name: s}
stringData: {V: %q, c.hcl: %q}
---
kind: DaemonSet
spec:
  template:
    spec:
      volumes: [{name: s, secret: {secretName: s}}]
      containers:
        - image: consul
          envFrom: [{secretRef: {name: s}}]
          volumeMounts: [{name: s, mountPath: /s}]
          command: %s
`
	check := func(value, file, command string) {
		t.Helper()
		report := lintText(t, fmt.Sprintf(pod, value, file, command))
		if out := printed(t, report); strings.Contains(strings.ToLower(out), "hunter") || len(faults(report)) == 0 {
			t.Errorf("%s with %q and %q must have a fault that quotes nothing:\n%s", command, value, file, out)
		}
	}
	const flags = "node node-id datacenter bootstrap-expect retry-join retry-interval bind advertise encrypt config-format hcl"
	for flag := range strings.FieldsSeq(flags) {
		check("Hunter 2!", "", `[consul, agent, -data-dir=/d, "-`+flag+`=$(V)"]`)
		check("Hunter 2!", "", `[sh, -c, 'exec consul agent -data-dir=/d -`+flag+`="$V"']`)
		check("Hunter 2!", "", `[sh, -c, 'exec consul agent -data-dir=/d -`+flag+`="$(cat /s/V)"']`)
	}
	check("/consul/hunter2", "", `[consul, agent, -data-dir=/d, "-config-dir=$(V)"]`)
	check("/hunter2", "", `[consul, agent, -server, "-data-dir=$(V)"]`)
	for _, file := range []string{`datacenter = "hunter 2"`, `node_name = "hunter2"`, `retry_join = ["hunter2,x"]`, `hunter2 hunter2`} {
		check("", file, `[consul, agent, -data-dir=/d, -config-dir=/s]`)
	}
	out := printed(t, lintText(t, "kind: Secret\nstringData:\n  password: *hunter2\n"))
	if strings.Contains(out, "hunter") {
		t.Errorf("the parser's error quotes the Secret:\n%s", out)
	}
}

func FuzzLint(f *testing.F) {
	for _, c := range cases(f) {
		for _, file := range c.Files {
			f.Add(string(file.Data))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		report := lintText(t, text)
		isSkipped := func(f finding.Finding) bool { return f.Status == finding.StatusSkip }
		if report.OK && report.Agents == 0 && !slices.ContainsFunc(report.Findings, isSkipped) {
			t.Error("a silent pass")
		}
		for _, found := range report.Findings {
			isFault := found.Status == finding.StatusWarn || found.Status == finding.StatusFail
			isLabelled := found.Code != "" && found.Check != ""
			if isFault && !isLabelled {
				t.Errorf("%+v has no code or no check", found)
			}
		}
		printed(t, report)
	})
}
