package node

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"quolist/engine/slot"
	"quolist/node/cli"
	"quolist/node/cluster"
	"quolist/node/found"
	"quolist/raft/vfs"
)

// A recovery builds the new files under draftDir, and takes effect by renaming
// that to swapDir. Whoever next opens the data directory finishes the swap.
const (
	draftDir = "recovery-draft"
	swapDir  = "recovery"
	newFiles = "new"
)

func recoverCommand() *cobra.Command {
	var dir string
	var others []string
	cmd := &cobra.Command{
		Use: "recover --data-dir DIR", Short: "Make a new cluster from what is left of one that lost its majority for good",
		Long: "Make a stopped node's directory that of a new one-node cluster with the data that it holds.\n" +
			"Use it only if the lost nodes cannot return: it may lose acknowledged writes.",
		Args: cobra.NoArgs,
	}
	cmd.Flags().StringVar(&dir, "data-dir", "", "`directory` of the surviving node")
	cmd.Flags().StringArrayVar(&others, "also", nil, "`directory` of another survivor, or a copy of it, to take shards from; may be repeated")
	if err := errors.Join(cmd.MarkFlagRequired("data-dir"), cmd.MarkFlagDirname("data-dir"), cmd.MarkFlagDirname("also")); err != nil {
		panic(err) // the flags are defined just above
	}
	consent := cli.NewConsent(cmd)
	cmd.RunE = cli.Action(func(cmd *cobra.Command, _ []string) error {
		s := &salvage{copies: map[slot.Shard]*salvaged{}, log: slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))}
		var name string
		for _, dir := range append([]string{dir}, others...) {
			st, lock, err := openSurvivor(dir)
			if err != nil {
				return err
			}
			defer func() { _ = lock.Close() }()
			if err := s.read(st); err != nil {
				return fmt.Errorf("%w; nothing was changed; use another survivor or restore a backup", err)
			}
			name = cmp.Or(name, st.identity.Name)
		}
		m, lost := s.refound(name)
		if s.describe(cmd.OutOrStdout(), m, lost); consent.DryRun {
			return nil
		} else if !consent.Given() {
			return cli.ErrDeclined
		}
		if err := s.replace(dir, m); err != nil {
			return err
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "Recovered. Start %s as before, join other nodes to it with empty data directories, and restart the routers.\n", name)
		return err
	})
	return cmd
}

func openSurvivor(dir string) (*store, io.Closer, error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, nil, err
	}
	lock, err := vfs.Lock(dir)
	if err != nil {
		return nil, nil, err
	}
	st := &store{fs: vfs.OS{}, dir: dir}
	if err = finishRecovery(dir); err == nil {
		err = st.load()
	}
	if err == nil && (st.saved == nil || !st.identity.HasLog) {
		err = fmt.Errorf("%s holds no cluster's data", dir)
	}
	if err != nil {
		return nil, nil, errors.Join(err, lock.Close())
	}
	return st, lock, nil
}

func (s *salvage) describe(out io.Writer, m *cluster.Map, lost cluster.Ranges) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	say := func(format string, args ...any) { _, _ = fmt.Fprintf(w, format+"\n", args...) }
	say("SHARD\tFROM\tLAST INDEX\tKEYS\tPUT BACK")
	for _, placed := range m.Shards {
		c, keys := s.copies[placed.ID], 0
		for _, n := range c.Engine().Stats().Keys {
			if placed.ID != slot.Control { // its keys are cached scripts
				keys += n
			}
		}
		say("%d\t%s\t%d\t%d\t%d", placed.ID, cmp.Or(c.node, "NO COPY"), c.index, keys, c.putBack)
	}
	say("\nWhat may be lost:")
	if len(lost) > 0 {
		say("  - EVERY KEY in slots %s (%d of %d), of which there is no copy here; --also takes another survivor's directory", lost, lost.Len(), slot.Count)
	}
	say("  - writes that the other nodes acknowledged and these copies had not received; elements popped by then come back")
	say("  - part of any cross-shard command, transaction or script that was under way: a moved element may be on both sides or neither")
	if s.copies[slot.Control].node == "" {
		say("  - the cached scripts, since there is no copy of the control group")
	}
	say("Commands that were in the log but never acknowledged take effect.")
	say("%s becomes the only node of a new cluster, which refuses the old nodes. Make sure that they stay stopped.", m.Nodes[0].Name)
	w.Flush()
}

func (s *salvage) replace(dir string, m *cluster.Map) error {
	fs, draft := vfs.OS{}, filepath.Join(dir, draftDir)
	err := fs.RemoveAll(draft)
	if err == nil {
		err = s.write(filepath.Join(draft, newFiles), m)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("%w; nothing was changed", err), fs.RemoveAll(draft))
	}
	if err := move(draft, filepath.Join(dir, swapDir)); err != nil {
		return err
	}
	return finishRecovery(dir)
}

// finishRecovery swaps in the files that a recovery has made, if there are any. The
// old ones are kept, as a data directory of their own. It may be repeated after a crash.
func finishRecovery(dir string) error {
	swap := filepath.Join(dir, swapDir)
	if _, err := os.Stat(swap); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, name := range []string{identityFile, mapFile, raftDir} {
		fresh, current := filepath.Join(swap, newFiles, name), filepath.Join(dir, name)
		if _, err := os.Stat(fresh); errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err := move(current, filepath.Join(swap, name)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		if err := move(fresh, current); err != nil {
			return err
		}
	}
	if err := (vfs.OS{}).RemoveAll(filepath.Join(swap, newFiles)); err != nil {
		return err
	}
	return move(swap, filepath.Join(dir, "before-recovery-"+found.NewID()))
}

// move is a durable rename.
func move(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return errors.Join(vfs.OS{}.SyncDir(filepath.Dir(to)), vfs.OS{}.SyncDir(filepath.Dir(from)))
}
