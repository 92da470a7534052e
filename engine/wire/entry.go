package wire

// Version is the newest entry format that this build understands.
const Version = 1

// Entry is one record of a shard's Raft log: the leader's view of the world,
// then everything that was waiting.
type Entry struct {
	Version uint8
	Time    int64  // the leader's wall clock in Unix milliseconds
	Elapsed uint64 // microseconds on its monotonic clock since its last entry
	Full    bool   // a replica is at its memory limit
	Items   []byte
}

// Code implements Message.
func (e *Entry) Code(c *Coder) {
	Number(c, &e.Version)
	Number(c, &e.Time)
	Number(c, &e.Elapsed)
	c.Bool(&e.Full)
	c.Rest(&e.Items)
}

// ItemKind names the message in an Item's body.
type ItemKind uint8

// The kinds of Item.
const (
	ItemBatch   ItemKind = iota + 1 // Batch
	ItemAttach                      // Attach
	ItemDetach                      // SessionRef
	ItemEnd                         // SessionRef
	ItemSweep                       // no body: free expired keys
	ItemStep                        // Step
	ItemStage                       // Stage
	ItemCommit                      // Commit; control group only
	ItemControl                     // a membership change, opaque to the engine
	ItemMark                        // no body: replicas hash their state here
	ItemImport                      // Import
	ItemDue                         // no body: reclaim, and push delayed elements
)

// Item is one part of an Entry.
type Item struct {
	Kind ItemKind
	// Token lets the proposer pick up the item's result. 0 if nobody waits.
	Token uint64
	Body  []byte
}

// Code implements Message.
func (i *Item) Code(c *Coder) {
	Number(c, &i.Kind)
	Number(c, &i.Token)
	c.Bytes(&i.Body)
}
